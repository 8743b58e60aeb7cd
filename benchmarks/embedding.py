"""How fast one core embeds real passages, beside the most that its eight-bit arithmetic allows.

    python -m benchmarks.embedding WORKSPACE [--model NAME_ON_THE_HUB]... [--passages 300]

The limit counts only the products with the model's weights, at the best rate that ONNX Runtime reaches for any product
of eight-bit matrices. Attention, GELU, normalising and quantising all come on top of that.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

from findry import Workspace
from findry.access.viewers import OWNER
from findry.search.meaning import bert
from findry.search.meaning.encoder import Encoder
from findry.search.meaning.inputs import inputs_of
from findry.search.meaning.models import ENGLISH_MODEL, install
from findry.search.meaning.network import TOKENIZER, WEIGHTS, open_session
from findry.search.meaning.settings import MeaningSettings

FIRST_RELEASE_MODEL = "Xenova/all-MiniLM-L6-v2"
SHAPES = (100, 384, 1536), (400, 384, 1536), (1024, 1024, 1024)
ROUNDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--passages", type=int, default=300)
    arguments = parser.parse_args()
    texts, rate = sample(arguments.workspace, arguments.passages), max(matrix_rate(*each) for each in SHAPES)
    print(f"{len(texts)} passages. This core does {rate / 1e9:.0f} billion eight-bit multiply-adds a second.\n")
    print("| Model | Tokens | Million multiply-adds | Passages a CPU second | Limit | Cosine to floats: mean, least |")
    print("|---|---:|---:|---:|---:|---:|")
    for name in arguments.model or (ENGLISH_MODEL, FIRST_RELEASE_MODEL):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, str(install(MeaningSettings(model=name, reranker=""), Path(scratch))))
            print("|", " | ".join([name, *measure(name, folder, texts, rate)]), "|")


def sample(root: Path, count: int) -> list[str]:
    with Workspace(root, create=False) as workspace:
        view = workspace.view(OWNER)
        rows = np.random.default_rng(0).permutation(view.visible.rows)[: 10 * count]
        texts = [each.text for _, document in view.stored.each(rows) for each in inputs_of(document)]
    return random.Random(0).sample(texts, min(count, len(texts)))


def matrix_rate(rows: int, inner: int, columns: int) -> float:
    """Return the multiply-adds a CPU second in a product of eight-bit matrices of these sizes."""
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["states", "weights"], ["product"])],
        "product",
        [helper.make_tensor_value_info("states", TensorProto.UINT8, [rows, inner])],
        [helper.make_tensor_value_info("product", TensorProto.INT32, None)],
        [numpy_helper.from_array(np.ones((inner, columns), np.int8), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    session, states = open_session(model.SerializeToString()), np.ones((rows, inner), np.uint8)
    repeats, started = 10**11 // (rows * inner * columns), time.process_time()
    for _ in range(repeats):
        session.run(None, {"states": states})
    return repeats * rows * inner * columns / (time.process_time() - started)


def measure(name: str, folder: Path, texts: list[str], rate: float) -> list[str]:
    encoder, seconds = Encoder(folder), []
    for _ in range(ROUNDS):
        started = time.process_time()
        vectors = encoder.passages(texts)
        seconds.append(time.process_time() - started)

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer.no_padding()
    tokenizer.enable_truncation(encoder.recipe.most_tokens)
    tokens = np.mean([len(tokenizer.encode(each)) for each in texts])
    config = json.loads(Path(hf_hub_download(name, "config.json")).read_text())
    width, is_first_token = config["hidden_size"], encoder.recipe.pooling == "cls"
    layer = 4 * width**2 + 2 * width * config["intermediate_size"]
    # For the first token alone, the last layer needs only the keys and values of the others.
    work = tokens * (config["num_hidden_layers"] * layer - is_first_token * (layer - 2 * width**2))

    agreement = ""
    if isinstance(weights := try_to_load_from_cache(name, "model.safetensors"), str):
        bert.build(Path(weights), config, folder / WEIGHTS, None, is_first_token)
        cosines = (Encoder(folder).passages(texts) * vectors).sum(axis=1)
        agreement = f"{cosines.mean():.3f}, {cosines.min():.3f}"
    return [*(f"{each:,.0f}" for each in (tokens, work / 1e6, len(texts) / min(seconds), rate / work)), agreement]


if __name__ == "__main__":
    main()
