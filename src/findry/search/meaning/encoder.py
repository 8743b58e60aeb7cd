"""Turning queries and passages into vectors, with a model in the workspace or at an endpoint that the owner named."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from findry.errors import FindryError
from findry.search.meaning.network import TOKENIZER, WEIGHTS, Network
from findry.search.meaning.reranker import Reranker

if TYPE_CHECKING:
    from findry.search.meaning.endpoint import Endpoint

Vector = NDArray[np.float32]
Pooling = Literal["mean", "cls", "max", "lasttoken"]

RECIPE, BACKGROUND = "recipe.json", "background.npy"
_QUERIES_KEPT = 256


class Recipe(msgspec.Struct, frozen=True, omit_defaults=True):
    """How text goes into a model, and a vector comes out."""

    pooling: Pooling
    most_tokens: int
    query_prompt: str
    passage_prompt: str
    endpoint: str = ""
    model: str = ""
    """Its name at the endpoint."""
    key: str = ""
    """A reference to the endpoint's secret."""


class Encoder:
    """Makes vectors with an installed model. Any number of threads may use it."""

    def __init__(self, folder: Path, threads: int = 1, *, gpu: bool = False) -> None:
        self._folder = folder
        self._model: Network | Endpoint
        try:
            self.recipe = recipe = msgspec.json.decode((folder / RECIPE).read_bytes(), type=Recipe)
            saved = np.load(folder / BACKGROUND) if (folder / BACKGROUND).exists() else None
        except (OSError, ValueError, EOFError) as error:
            raise FindryError(f"The model cannot be loaded: {error}") from None
        if recipe.endpoint:
            from findry.search.meaning import endpoint

            self._model = endpoint.Endpoint(recipe.endpoint, recipe.model, recipe.key)
        else:
            self._model = Network(folder / WEIGHTS, folder / TOKENIZER, recipe.most_tokens, threads, gpu=gpu)
        self.background: Vector = self.passages(background_texts()) if saved is None else saved
        """The vectors of fixed texts that answer nothing, which show what a cosine is worth with this model."""
        self.dimensions: int = self.background.shape[1]
        self.query = lru_cache(_QUERIES_KEPT)(self._query)

    @cached_property
    def reranker(self) -> Reranker | None:
        """The cross-encoder that was installed beside the model, if any."""
        return Reranker.load(self._folder)

    def passages(self, texts: Sequence[str]) -> Vector:
        prompted = [self.recipe.passage_prompt + text for text in texts]
        model = self._model
        return unit(np.array(model.run(prompted, self._pool) if isinstance(model, Network) else model.embed(prompted)))

    def _query(self, text: str) -> Vector:
        model, text = self._model, self.recipe.query_prompt + text
        return unit(model.run([text], self._pool)[0] if isinstance(model, Network) else model.embed_query(text))

    def _pool(self, states: Vector) -> Any:
        match self.recipe.pooling:
            case "mean":
                return states.mean(axis=0, dtype=np.float32)
            case "max":
                return states.max(axis=0)
            case "cls":
                return states[0]
            case "lasttoken":
                return states[-1]


def background_texts() -> list[str]:
    return Path(__file__).with_name("background.txt").read_text("utf-8").splitlines()


def unit(vectors: NDArray[Any]) -> Vector:
    """Scale vectors to a length of 1. A vector of zeros stays as it is."""
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)  # type: ignore[no-any-return]
