"""Running a transformer with ONNX Runtime: on a GPU if it has one, and otherwise on the processor."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from findry.errors import FindryError
from findry.index.arrays import Ints

WEIGHTS, TOKENIZER = "model.onnx", "tokenizer.json"
_CPU = "CPUExecutionProvider"
_GPUS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "MIGraphXExecutionProvider")
_GPU_BATCH_TOKENS = 16_384

Text = str | tuple[str, str]


@cache
def _runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def gpu_providers() -> list[str]:
    return [each for each in _runtime().get_available_providers() if each in _GPUS]


def open_session(model: Path | bytes, *, gpu: bool = False, optimised_to: Path | None = None) -> Any:
    """Load a graph as it is, or optimise it and save the result, which is then quick to load."""
    runtime = _runtime()
    options, levels = runtime.SessionOptions(), runtime.GraphOptimizationLevel
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # The next level would tie the file to one kind of processor.
    options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED if optimised_to else levels.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(optimised_to or "")
    providers = [*(gpu_providers() if gpu else ()), _CPU]
    # On a CPU the fused operator takes seven times as long as its two parts.
    return runtime.InferenceSession(model, options, providers, disabled_optimizers=["SkipLayerNormFusion"])


def network_inputs(tokens: Sequence[Sequence[int]], types: Sequence[Sequence[int]], padding: int) -> dict[str, Ints]:
    lengths = np.array([len(each) for each in tokens])
    real = np.arange(lengths.max()) < lengths[:, None]
    ids, type_ids = np.full(real.shape, padding, np.int64), np.zeros(real.shape, np.int64)
    ids[real], type_ids[real] = np.concatenate(tokens), np.concatenate(types)
    return {
        "input_ids": ids,
        "attention_mask": real.astype(np.int64),
        "token_type_ids": type_ids,
        "position_ids": real.cumsum(axis=1) - 1,
    }


class Network:
    """A tokenizer and a graph. Any number of threads may use it."""

    def __init__(
        self, weights: Path, tokenizer: Path, most_tokens: int, threads: int = 1, *, gpu: bool = False
    ) -> None:
        """With 0 `threads`, there is one for each core."""
        from tokenizers import Tokenizer

        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._session = open_session(weights, gpu=gpu)
        except Exception as error:  # Both libraries raise plain exceptions.
            raise FindryError(f"The model cannot be loaded: {error}") from None
        self._padding = (self._tokenizer.padding or {}).get("pad_id", 0)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(most_tokens)
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._threads = threads or len(os.sched_getaffinity(0))
        # On a CPU each text runs alone. That is as fast, and eight-bit arithmetic would otherwise let the other texts
        # of a batch, hidden ones too, change the last digits of its result.
        is_batched = self._session.get_providers()[0] in _GPUS and "attention_mask" in self._inputs
        self._batch_tokens = _GPU_BATCH_TOKENS if is_batched else 0

    def run(self, texts: Sequence[Text], pool: Callable[[NDArray[Any]], NDArray[Any]]) -> list[NDArray[Any]]:
        """Return the output for each text or pair of texts. If that has a row for each token, `pool` makes it one."""
        encodings = [self._encode(text) for text in texts]
        tokens = [each.ids or [self._padding] for each in encodings]

        def run_batch(batch: list[int]) -> list[tuple[int, NDArray[Any]]]:
            types = [encodings[at].type_ids or [0] for at in batch]
            offered = network_inputs([tokens[at] for at in batch], types, self._padding)
            (rows,) = self._session.run([self._output], {name: offered[name] for name in self._inputs})
            return [
                (at, row if row.ndim == 1 else pool(row[: len(tokens[at])]))
                for at, row in zip(batch, rows, strict=True)
            ]

        with ThreadPoolExecutor(self._threads) as workers:
            spread = workers.map if min(self._threads, len(texts)) > 1 else map
            results = dict(each for done in spread(run_batch, self._batches(tokens)) for each in done)
        return [results[at] for at in range(len(texts))]

    def _encode(self, text: Text) -> Any:
        if isinstance(text, str):
            return self._tokenizer.encode(_valid(text))
        return self._tokenizer.encode(_valid(text[0]), _valid(text[1]))

    def _batches(self, tokens: list[list[int]]) -> Iterator[list[int]]:
        """Yield batches of texts of like length, so that little is padding."""
        waiting = sorted(range(len(tokens)), key=lambda at: -len(tokens[at]))
        while waiting:
            size = max(1, self._batch_tokens // len(tokens[waiting[0]]))
            yield waiting[:size]
            del waiting[:size]


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
