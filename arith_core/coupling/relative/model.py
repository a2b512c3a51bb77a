"""A one-layer transformer that reads one window for each token that it writes."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arith_core.coupling.relative.positions import WindowBias
from arith_core.coupling.relative.windows import Window
from arith_core.coupling.tokens import EOS, Example, detokenize, tokenize
from arith_core.nn import Architecture, Transformer
from arith_core.training.batches import device_of

_WINDOWS_PER_PASS = 2048


class WindowModel(nn.Module):
    def __init__(self, arch: Architecture, window: Window, n_tokens: int) -> None:
        super().__init__()
        self.window = window
        self.embed = nn.Embedding(n_tokens, arch.d_model)
        self.body = Transformer(arch, WindowBias(arch.n_heads, window.width, n_tokens))
        self.head = nn.Linear(arch.d_model, n_tokens, bias=False)

    def forward(self, windows: Tensor) -> Tensor:
        """Logits [windows, vocabulary]. Each row depends on its own window and on nothing else."""
        own = self.embed(windows[None, :, 1])
        logits: Tensor = self.head(self.body(own, windows[None], memory=self.embed.weight[None]).hidden[0])
        return logits

    @torch.no_grad()
    def logits(self, windows: NDArray[np.int64]) -> Tensor:
        """As a call, for any number of windows; the result is on the CPU."""
        pieces = torch.split(torch.from_numpy(windows), _WINDOWS_PER_PASS)
        return torch.cat([self(piece.to(device_of(self))).cpu() for piece in pieces])

    def solves(self, example: Example) -> bool:
        """Whether greedy decoding writes the whole response and EOS, by teacher forcing."""
        windows, targets = self.window.gather(example)
        return bool((self.logits(windows).argmax(-1).numpy() == targets).all())

    def decode(self, blank: Example) -> str:
        """Greedy decoding, to EOS or to the first separator that is not where `blank` has it.

        The result is that of writing one token after another, but all digits whose windows are complete are written
        at once. That takes the separators for granted, so the network writes those last, and may overrule them.
        """
        places, first = self.window.places(blank), len(blank.query)
        expected = tokenize(blank.text + EOS)
        is_digit = expected[first:] < 10
        digits = np.flatnonzero(is_digit)
        # A digit's window holds only digits of an earlier stage, or with a smaller sum of IDs.
        height = blank.ids[:, first + digits].sum(axis=0)
        turn = places.segments[digits] * (height.max() + 1) + height
        order = np.argsort(turn, kind="stable")
        tokens = expected.copy()
        for writers in [*np.split(digits[order], np.flatnonzero(np.diff(turn[order])) + 1), np.flatnonzero(~is_digit)]:
            tokens[first + writers] = self.logits(places.fill(tokens, writers)).argmax(-1).numpy()
        written = tokens[first:]
        astray = np.flatnonzero(np.where(is_digit, written >= 10, written != expected[first:]))
        return detokenize(written[: astray[0] + 1] if len(astray) else written)
