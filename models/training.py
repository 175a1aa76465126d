"""The training loop of every method."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

import torch
from torch import Tensor, nn

from models.arrays import Indices

_WARM_UP = 0.1


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """bfloat16 on a GPU that has it, which needs no loss scaling. Anything else keeps full precision."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


class Trainer:
    """AdamW. Given the number of steps, the rate warms up and then falls to zero; otherwise it is constant."""

    def __init__(self, parameters: Iterable[nn.Parameter | Tensor], rate: float, steps: int | None = None) -> None:
        self._optimizer = torch.optim.AdamW(parameters, rate, fused=True)

        def factor(step: int) -> float:
            return max(0.0, min((step + 1) / (_WARM_UP * steps + 1), 1 - step / steps)) if steps else 1.0

        self._schedule = torch.optim.lr_scheduler.LambdaLR(self._optimizer, factor)

    def run(self, batches: Iterable[Indices], loss: Callable[[Indices], Tensor]) -> None:
        for rows in batches:
            self.step(loss(rows))
            self._schedule.step()

    def step(self, loss: Tensor) -> None:
        """One update at the current rate."""
        loss.backward()
        self._optimizer.step()
        self._optimizer.zero_grad()
