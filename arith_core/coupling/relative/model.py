"""A one-layer transformer that reads one window for each token that it writes."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arith_core.coupling.relative.positions import WindowBias
from arith_core.coupling.relative.windows import Places, Window
from arith_core.coupling.tokens import EOS, Example, detokenize, tokenize
from arith_core.nn import Architecture, Transformer
from arith_core.training.batches import device_of

_WINDOWS_PER_PASS = 2048
_N_DIGITS = 10  # the first tokens


class WindowModel(nn.Module):
    def __init__(self, arch: Architecture, window: Window, n_tokens: int) -> None:
        super().__init__()
        self.window = window
        self.embed = nn.Embedding(n_tokens, arch.d_model)
        self.body = Transformer(arch, WindowBias(arch.n_heads, window.width, n_tokens))
        self.head = nn.Linear(arch.d_model, n_tokens, bias=False)

    def forward(self, windows: Tensor) -> Tensor:
        """Logits [windows, vocabulary]. Each row depends on its own window and on nothing else."""
        writers = self.embed(windows[None, :, 1])  # [1, windows, d_model]
        vocabulary = self.embed.weight[None]  # [1, vocabulary, d_model]: see `WindowBias` for why these are the keys
        hidden = self.body(writers, windows[None], memory=vocabulary).hidden[0]  # [windows, d_model]
        logits: Tensor = self.head(hidden)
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
        tokens = tokenize(blank.text + EOS)
        expected = tokens[first:].copy()
        is_digit = expected < _N_DIGITS
        separators = np.flatnonzero(~is_digit)
        for writers in [*_digits_in_turns(blank, places, is_digit), separators]:
            tokens[first + writers] = self.logits(places.fill(tokens, writers)).argmax(-1).numpy()

        written = tokens[first:]
        astray = np.flatnonzero(np.where(is_digit, written >= _N_DIGITS, written != expected))
        return detokenize(written[: astray[0] + 1] if len(astray) else written)


def _digits_in_turns(blank: Example, places: Places, is_digit: NDArray[np.bool_]) -> list[NDArray[np.int64]]:
    """Groups of the response's digits, such that a digit's window holds none of its own or a later group.

    A window holds only digits of an earlier stage, or with a smaller sum of IDs.
    """
    digits = np.flatnonzero(is_digit)
    id_sums = blank.ids[:, len(blank.query) + digits].sum(axis=0)
    turns = places.segments[digits] * (id_sums.max() + 1) + id_sums
    order = np.argsort(turns, kind="stable")
    group_starts = np.flatnonzero(np.diff(turns[order])) + 1
    return np.split(digits[order], group_starts)
