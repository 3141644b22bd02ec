"""Run the converted transformers. Every call blocks, and releases the interpreter's lock meanwhile."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import ctranslate2
import numkong
import numpy as np
import sentencepiece
from numpy.typing import NDArray

from recalld.language import word_lists
from recalld.search.models import HEAD_FILE, TOKENIZER_FILE, Pretrained

Floats = NDArray[np.float32]

DIMENSIONS = 384
_START, _END, _UNKNOWN = 0, 2, 3
_TEXT_TOKENS = 254
_QUERY_TOKENS = 64
_BATCH_TOKENS = 256

# Unasked, CTranslate2 stops at AVX2, which is a fifth slower.
if numkong.get_capabilities().get("skylake"):
    os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")


class _Transformer:
    def __init__(self, folder: Path) -> None:
        self._pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / TOKENIZER_FILE))
        # One thread a call, since a team of them crawls on a busy machine. Two calls, so a query need not wait.
        self._network = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1, inter_threads=2)

    def _tokens(self, text: str, limit: int) -> list[int]:
        # XLM-R numbers its pieces one higher than SentencePiece does.
        return [piece + 1 if piece else _UNKNOWN for piece in self._pieces.encode(text)[:limit]]

    def _pooled(self, inputs: Sequence[list[int]], mean: bool, between: Callable[[], None] | None) -> Floats:
        pooled = np.empty((len(inputs), DIMENSIONS), np.float32)
        for batch in _batches(inputs):
            if between:
                between()
            states = np.array(self._network.forward_batch([inputs[i] for i in batch]).last_hidden_state)
            for i, state in zip(batch, states, strict=True):
                pooled[i] = state[: len(inputs[i])].mean(axis=0) if mean else state[0]
        return pooled


class Encoder(_Transformer):
    """A network that turns a text into a vector."""

    def __init__(self, pretrained: Pretrained, folder: Path) -> None:
        super().__init__(folder)
        self.pretrained = pretrained
        # Even unrelated texts have a high cosine, which measuring from the middle of many removes.
        self.background: Floats = self.encode(word_lists.examples("background")).mean(axis=0)

    def encode(
        self, texts: Sequence[str], between: Callable[[], None] | None = None, tokens: Sequence[int] | None = None
    ) -> Floats:
        """A unit vector for each text, from its first so many `tokens`. `between` is called before each small batch."""
        limits = [_TEXT_TOKENS] * len(texts) if tokens is None else tokens
        inputs = [[_START, *self._tokens(text, limit), _END] for text, limit in zip(texts, limits, strict=True)]
        return unit(self._pooled(inputs, self.pretrained.pooling == "mean", between))


class Reranker(_Transformer):
    """A network that scores a query and a text together."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        with np.load(folder / HEAD_FILE) as head:
            self._head = {name.removeprefix("classifier."): head[name] for name in head}

    def judge(self, query: str, texts: Sequence[str]) -> Floats:
        """How well each text answers the query, as log-odds."""
        asked = [_START, *self._tokens(query, _QUERY_TOKENS), _END, _END]
        pooled = self._pooled([[*asked, *self._tokens(text, _TEXT_TOKENS), _END] for text in texts], False, None)
        hidden = np.tanh(pooled @ self._head["dense.weight"].T + self._head["dense.bias"])
        odds: Floats = hidden @ self._head["out_proj.weight"][0] + self._head["out_proj.bias"]
        return odds


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.sqrt(np.maximum(np.vecdot(vectors, vectors), 1e-18))[..., None]
    return scaled


def _batches(inputs: Sequence[list[int]]) -> Iterator[list[int]]:
    """Inputs of like length go together, since a batch is padded to its longest."""
    batch: list[int] = []
    for i in sorted(range(len(inputs)), key=lambda i: len(inputs[i])):
        if batch and (len(batch) + 1) * len(inputs[i]) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(i)
    if batch:
        yield batch
