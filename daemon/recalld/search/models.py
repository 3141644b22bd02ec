"""The pretrained models that recalld can run, pinned by revision and checksum."""

from dataclasses import dataclass
from typing import Literal

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
TOKENIZER_FILE = "sentencepiece.bpe.model"
HEAD_FILE = "head.npz"

_XLMR_TOKENIZER = "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865"


@dataclass(frozen=True)
class Pretrained:
    """An encoder or a reranker, as its files are on the hub."""

    repository: str
    revision: str
    checksums: dict[str, str]
    pooling: Literal["first", "mean"] = "first"
    usual_cosine: float = 0
    related_cosine: float = 0
    repeat_cosine: float = 1
    """An encoder's scale: the cosine of two ordinary texts, and those from which two are related and say the same."""

    @property
    def identity(self) -> str:
        """Names the model's cache folder, and the vectors made with it."""
        return f"{self.repository.rpartition('/')[2]}-{self.revision[:8]}"


GRANITE = Pretrained(
    "ibm-granite/granite-embedding-107m-multilingual",
    "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    {
        CONFIG_FILE: "aa3b6a5d1d6efeacdb844fb8ba773556463af2195003ad5e70a6f014d11be9cf",
        TOKENIZER_FILE: _XLMR_TOKENIZER,
        WEIGHTS_FILE: "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
    },
    usual_cosine=0.55,
    related_cosine=0.62,
    repeat_cosine=0.86,
)
MINILM = Pretrained(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    {
        CONFIG_FILE: "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        TOKENIZER_FILE: _XLMR_TOKENIZER,
        WEIGHTS_FILE: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    },
    pooling="mean",
    usual_cosine=0.15,
    related_cosine=0.35,
    repeat_cosine=0.85,
)
ENCODERS = {"granite": GRANITE, "minilm": MINILM}
RERANKER = Pretrained(
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    "1427fd652930e4ba29e8149678df786c240d8825",
    {
        CONFIG_FILE: "cc2cfe51aa3fd759d21d21acf5dfd6994aa67a3c9210636d22e143699d336c77",
        TOKENIZER_FILE: _XLMR_TOKENIZER,
        WEIGHTS_FILE: "5daeca2481a76b5976a2bdc32f0a78532b6716da4f8cd3ff59460ef8d2f359b4",
    },
)
