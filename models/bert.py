"""BERT's forward pass for inference. It loads seconds sooner than transformers, and can multiply in 8 bits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from models.int8 import Int8Linear

Step = Callable[[Tensor], Tensor]


def is_plain_bert(config: dict[str, Any], folder: Path) -> bool:
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    is_usual = config["model_type"] == "bert" and all(config.get(key, value) == value for key, value in usual.items())
    return is_usual and (folder / "model.safetensors").exists() and (folder / "tokenizer.json").exists()


class _Linear:
    def __init__(self, weight: Tensor, bias: Tensor, *, int8: bool) -> None:
        self._apply: Step = partial(functional.linear, weight=weight, bias=bias)

        def calibrate(sample: Tensor) -> Tensor:
            self._apply = Int8Linear(weight, bias, sample)
            return self._apply(sample)

        if int8:
            self._apply = calibrate

    def __call__(self, inputs: Tensor) -> Tensor:
        return self._apply(inputs)


@dataclass(frozen=True)
class _Layer:
    query_key_value: Step
    attended: Step
    first_norm: Step
    widen: Step
    narrow: Step
    second_norm: Step


class Bert:
    """With `int8`, the texts of its first call calibrate it."""

    def __init__(self, config: dict[str, Any], folder: Path, device: torch.device, *, int8: bool) -> None:
        stored = load_file(folder / "model.safetensors", str(device))
        # The first checkpoints have other names for the same weights.
        names = {key.removeprefix("bert.").replace("gamma", "weight").replace("beta", "bias"): key for key in stored}

        epsilon = config.get("layer_norm_eps", 1e-12)

        def pair(name: str) -> list[Tensor]:
            return [stored[names[f"{name}.{part}"]].float() for part in ("weight", "bias")]

        def linear(*parts: str) -> Step:
            weight, bias = map(torch.cat, zip(*map(pair, parts), strict=True)) if len(parts) > 1 else pair(*parts)
            return _Linear(weight, bias, int8=int8)

        def norm(name: str) -> Step:
            weight, bias = pair(f"{name}.LayerNorm")
            return lambda states: functional.layer_norm(states, weight.shape, weight, bias, epsilon)

        self.words, positions, types = (
            stored[names[f"embeddings.{kind}_embeddings.weight"]].float() for kind in ("word", "position", "token_type")
        )
        self._positions = positions + types[0]
        self._norm = norm("embeddings")
        self._heads = config["num_attention_heads"]
        self._layers = [
            _Layer(
                linear(*(f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))),
                linear(f"{layer}.attention.output.dense"),
                norm(f"{layer}.attention.output"),
                linear(f"{layer}.intermediate.dense"),
                linear(f"{layer}.output.dense"),
                norm(f"{layer}.output"),
            )
            for layer in (f"encoder.layer.{index}" for index in range(config["num_hidden_layers"]))
        ]

    def __call__(self, groups: Sequence[Tensor]) -> list[Tensor]:
        """The last hidden states. Each group is (texts, length) without padding, and gives (texts, length, width).

        Only attention takes the groups one by one, so texts of all lengths share the matrix products.
        """
        sizes = [tokens.numel() for tokens in groups]
        inputs = [(functional.embedding(tokens, self.words) + self._positions[: tokens.shape[1]]) for tokens in groups]
        states = self._norm(torch.cat([each.flatten(0, 1) for each in inputs]))
        for layer in self._layers:
            attended = torch.cat([*map(self._attend, layer.query_key_value(states).split(sizes), groups)])
            states = layer.first_norm(layer.attended(attended).add_(states))
            states = layer.second_norm(layer.narrow(functional.gelu(layer.widen(states))).add_(states))
        return [part.view(*tokens.shape, -1) for part, tokens in zip(states.split(sizes), groups, strict=True)]

    def _attend(self, joined: Tensor, tokens: Tensor) -> Tensor:
        parts = joined.view(*tokens.shape, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(*parts).transpose(1, 2).reshape(len(joined), -1)
