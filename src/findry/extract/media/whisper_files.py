"""Fetching a Whisper model, and putting it in the form that CTranslate2 runs.

CTranslate2's own converter needs PyTorch and Transformers, gigabytes that would only rename arrays.
"""

import hashlib
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from faster_whisper.utils import disabled_tqdm
from filelock import FileLock
from huggingface_hub import cached_assets_path, snapshot_download
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

_WEIGHTS = "model.safetensors"
_CONVERTED_WEIGHTS = "model.bin"


def model_folder(name: str) -> Path:
    """Return the folder of a speech model.

    `name` is a folder or a Hugging Face name, in either form. The network is used the first time only.
    """
    source = Path(name).expanduser()
    if (source / _CONVERTED_WEIGHTS).is_file():
        return source
    is_folder = source.is_dir() or name.startswith(("/", ".", "~"))
    identity = f"{source.resolve()} {(source / _WEIGHTS).stat().st_mtime_ns}" if is_folder else name
    ready = cached_assets_path("findry", "whisper") / hashlib.sha256(identity.encode()).hexdigest()[:16]
    with FileLock(ready.with_suffix(".lock")):
        if not ready.is_dir():
            if not is_folder:
                wanted = ["*config.json", "tokenizer.json", "vocabulary.*", _WEIGHTS, _CONVERTED_WEIGHTS]
                source = Path(snapshot_download(name, allow_patterns=wanted, tqdm_class=disabled_tqdm))
            with TemporaryDirectory(dir=ready.parent) as scratch:
                draft = Path(scratch, "model")
                (shutil.copytree if (source / _CONVERTED_WEIGHTS).is_file() else _convert)(source, draft)
                draft.rename(ready)
    return ready


def _convert(source: Path, target: Path) -> None:
    shape, generation = (json.loads((source / f"{each}.json").read_bytes()) for each in ("config", "generation_config"))
    if shape.get("model_type") != "whisper":
        raise ValueError("it is not a Whisper model")
    layers, heads = shape["decoder_layers"], shape["decoder_attention_heads"]
    spec = WhisperSpec(shape["encoder_layers"], shape["encoder_attention_heads"], layers, heads)
    with safe_open(source / _WEIGHTS, "numpy") as file:
        _Weights(file).fill(spec)

    numbers = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    tokens = sorted(numbers, key=numbers.__getitem__)
    # Older tokenizers leave out the timestamps, one for each 20 ms.
    spec.register_vocabulary(tokens + [f"<|{n / 50:.2f}|>" for n in range(shape["vocab_size"] - len(tokens))])
    spec.config.suppress_ids = generation.get("suppress_tokens", [])
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens", [])
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads") or [(layers - 1, n) for n in range(heads)]

    spec.validate()
    spec.optimize("int8")
    target.mkdir()
    spec.save(str(target))
    for each in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(source / each, target / each)


class _Weights:
    """Arrays under their Transformers names, copied to their places in a CTranslate2 specification."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._names = set(file.keys())

    def fill(self, spec: Any) -> None:
        self._set(spec.encoder.conv1, "encoder.conv1")
        self._set(spec.encoder.conv2, "encoder.conv2")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = self._get("decoder.embed_tokens.weight")
        for side in ("encoder", "decoder"):
            stack = getattr(spec, side)
            stack.position_encodings.encodings = self._get(f"{side}.embed_positions.weight")
            self._set_norm(stack, f"{side}.layer_norm")
            for number, layer in enumerate(stack.layer):
                name = f"{side}.layers.{number}"
                self._set_attention(layer.self_attention, f"{name}.self_attn", ["q k v", "out"])
                if side == "decoder":
                    self._set_attention(layer.attention, f"{name}.encoder_attn", ["q", "k v", "out"])
                self._set_norm(layer.ffn, f"{name}.final_layer_norm")
                self._set(layer.ffn.linear_0, f"{name}.fc1")
                self._set(layer.ffn.linear_1, f"{name}.fc2")

    def _set_attention(self, attention: Any, name: str, fused: list[str]) -> None:
        self._set_norm(attention, f"{name}_layer_norm")
        for linear, projections in zip(attention.linear, fused, strict=True):
            self._set(linear, *(f"{name}.{each}_proj" for each in projections.split()))

    def _set_norm(self, owner: Any, name: str) -> None:
        owner.layer_norm.gamma, owner.layer_norm.beta = self._get(f"{name}.weight"), self._get(f"{name}.bias")

    def _set(self, layer: Any, *names: str) -> None:
        """Stack these arrays into one layer. Keys have no bias in Whisper, which is a bias of zero."""
        weights = [self._get(f"{name}.weight") for name in names]
        biases = [
            self._get(f"{name}.bias") if f"model.{name}.bias" in self._names else np.zeros(len(each), np.float32)
            for name, each in zip(names, weights, strict=True)
        ]
        layer.weight, layer.bias = np.concatenate(weights), np.concatenate(biases)

    def _get(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._file.get_tensor(f"model.{name}"), np.float32)
