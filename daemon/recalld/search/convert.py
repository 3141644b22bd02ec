"""Turn a BERT-family checkpoint into an int8 CTranslate2 model, without PyTorch.

Run as `python -m recalld.search.convert SOURCE TARGET`: conversion needs several times the model's
size in memory, and only a separate process reliably gives that back.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from ctranslate2 import specs
from ctranslate2.specs.common_spec import EmbeddingsMerge
from numpy.typing import NDArray

from recalld.search.models import CONFIG_FILE, HEAD_FILE, TOKENIZER_FILE, WEIGHTS_FILE

Weights = dict[str, NDArray[np.float32]]
_UNKNOWN_TOKEN = "<unk>"


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / CONFIG_FILE).read_bytes())
    weights = _read_weights(source / WEIGHTS_FILE)
    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    _fill_embeddings(encoder, weights, first_position=2 if config["model_type"] == "xlm-roberta" else 0)
    for number, layer in enumerate(encoder.layer):
        _fill_layer(layer, weights, f"encoder.layer.{number}")
    model = specs.TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    model.config.unk_token = _UNKNOWN_TOKEN
    # Input arrives as ids, so a table of 250,000 distinct strings would only cost memory.
    model.register_vocabulary([_UNKNOWN_TOKEN] * config["vocab_size"])
    model.validate()
    model.optimize(quantization="int8")
    model.save(str(target))
    shutil.copyfile(source / TOKENIZER_FILE, target / TOKENIZER_FILE)
    if head := {name: values for name, values in weights.items() if name.startswith("classifier.")}:
        np.savez(target / HEAD_FILE, allow_pickle=False, **head)


def _read_weights(file: Path) -> Weights:
    weights: Weights = {}
    for name, tensor in safetensors.deserialize(file.read_bytes()):  # type: ignore[no-untyped-call]
        if tensor["dtype"] == "BF16":  # NumPy has no such type; it is the upper half of a float32.
            values = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
        elif tensor["dtype"] == "F32":
            values = np.frombuffer(tensor["data"], np.float32)
        else:
            continue
        weights[name.removeprefix("roberta.")] = values.reshape(tensor["shape"])
    return weights


def _fill_embeddings(encoder: Any, weights: Weights, first_position: int) -> None:
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    encoder.embeddings[1].weight = weights["embeddings.token_type_embeddings.weight"]
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"][first_position:]
    _fill_norm(encoder.layernorm_embedding, weights, "embeddings.LayerNorm")


def _fill_layer(layer: Any, weights: Weights, name: str) -> None:
    attention = layer.self_attention
    projections = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
    _fill_linear(attention.linear[0], weights, *projections)
    _fill_linear(attention.linear[1], weights, f"{name}.attention.output.dense")
    _fill_norm(attention.layer_norm, weights, f"{name}.attention.output.LayerNorm")
    _fill_linear(layer.ffn.linear_0, weights, f"{name}.intermediate.dense")
    _fill_linear(layer.ffn.linear_1, weights, f"{name}.output.dense")
    _fill_norm(layer.ffn.layer_norm, weights, f"{name}.output.LayerNorm")


def _fill_linear(linear: Any, weights: Weights, *names: str) -> None:
    linear.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
    linear.bias = np.concatenate([weights[f"{name}.bias"] for name in names])


def _fill_norm(norm: Any, weights: Weights, name: str) -> None:
    norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
