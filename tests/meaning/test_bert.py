"""Graphs that are built from weights give what the models' own code gives."""

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import erf, softmax

from findry.search.meaning import bert
from findry.search.meaning.encoder import Encoder, background_texts
from findry.search.meaning.models import install
from findry.search.meaning.network import network_inputs, open_session
from findry.search.meaning.settings import MeaningSettings

WIDTH, HEADS, LAYERS = 32, 4, 2
CONFIG = {"num_attention_heads": HEADS, "num_hidden_layers": LAYERS, "layer_norm_eps": 1e-12, "pad_token_id": 1}
TEXTS = [[0, 7, 19, 4, 33, 21, 9, 2], [0, 12, 5, 2]]


def random_weights(is_classifier):
    random, weights = np.random.default_rng(0), {}
    shapes = {f"embeddings.{name}_embeddings": (40, WIDTH) for name in ("word", "position", "token_type")}
    shapes["embeddings.LayerNorm"] = (WIDTH,)
    for layer in (f"encoder.layer.{number}." for number in range(LAYERS)):
        for name in "self.query", "self.key", "self.value", "output.dense":
            shapes[f"{layer}attention.{name}"] = WIDTH, WIDTH
        shapes |= {f"{layer}intermediate.dense": (64, WIDTH), f"{layer}output.dense": (WIDTH, 64)}
        shapes |= {f"{layer}attention.output.LayerNorm": (WIDTH,), f"{layer}output.LayerNorm": (WIDTH,)}
    shapes |= {"pooler.dense": (WIDTH, WIDTH), "classifier": (1, WIDTH)} if is_classifier else {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal(len(shape) == 1, 0.2, shape).astype(np.float32)
        weights[f"{name}.bias"] = random.normal(0, 0.2, shape[0]).astype(np.float32)
    return weights


def forward(weights, tokens, types, first_position):
    """The transformer of Devlin and others (2019), written out."""

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    places = {"word": tokens, "position": first_position + np.arange(len(tokens)), "token_type": types}
    x = norm("embeddings", sum(weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in places.items()))
    for layer in (f"encoder.layer.{number}." for number in range(LAYERS)):
        query, key, value = (
            dense(f"{layer}attention.self.{name}", x).reshape(len(x), HEADS, -1).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        context = softmax(query @ key.swapaxes(1, 2) / np.sqrt(WIDTH / HEADS), -1) @ value
        context = dense(f"{layer}attention.output.dense", context.swapaxes(0, 1).reshape(x.shape))
        x = norm(f"{layer}attention.output", x + context)
        wide = dense(f"{layer}intermediate.dense", x)
        x = norm(f"{layer}output", x + dense(f"{layer}output.dense", wide * (1 + erf(wide / np.sqrt(2))) / 2))
    return dense("classifier", np.tanh(dense("pooler.dense", x[0]))) if "classifier.weight" in weights else x


@pytest.mark.parametrize(("family", "first_position"), [("bert", 0), ("xlm-roberta", 2)])
@pytest.mark.parametrize("output", ["all", "first", "score"])
@pytest.mark.parametrize(("sample", "tolerance"), [(None, 0.03), (TEXTS[0], 0.2)])
def test_a_graph_gives_what_the_formulas_give(tmp_path, family, first_position, output, sample, tolerance):
    weights, types = random_weights(output == "score"), [[0, 0, *[1] * (len(each) - 2)] for each in TEXTS]
    save_file(weights, tmp_path / "weights")
    bert.build(tmp_path / "weights", CONFIG | {"model_type": family}, tmp_path / "graph", sample, output == "first")
    session, rows = open_session(tmp_path / "graph"), []
    # Floats take a padded batch, and eight bits one text at a time.
    for batch in (slice(1), slice(1, 2)) if sample else (slice(2),):
        offered = network_inputs(TEXTS[batch], types[batch], 1)
        rows += list(session.run(None, {each.name: offered[each.name] for each in session.get_inputs()})[0])
    for tokens, kinds, row in zip(TEXTS, types, rows, strict=True):
        expected = forward(weights, tokens, kinds, first_position)
        expected = expected[0] if output == "first" else expected
        assert row[: len(expected)] == pytest.approx(expected, abs=tolerance)


def test_a_built_model_agrees_with_its_published_export_and_ignores_its_batch(tmp_path, model):
    exported, built = (
        Encoder(tmp_path / str(install(MeaningSettings(model=name, reranker=""), tmp_path)), threads=2)
        for name in (str(model), "sentence-transformers/all-MiniLM-L6-v2")
    )
    assert (exported.background * built.background).sum(axis=1).min() > 0.97
    assert np.array_equal(built.passages(background_texts()[:3]), built.background[:3])
