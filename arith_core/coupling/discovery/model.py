"""The project's transformer, in one layer, on a window that was found. It keeps that window among its weights."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arith_core.coupling.discovery.layout import END, Ints, Layout, Syntax
from arith_core.coupling.discovery.pairs import Pair
from arith_core.coupling.discovery.search import MOST_SLOTS, hash_rows, read_windows
from arith_core.coupling.discovery.slots import Slot
from arith_core.coupling.relative.positions import BIAS_GAIN, bias_by_token
from arith_core.nn import Architecture, Positions, Transformer
from arith_core.training.batches import device_of

_WINDOWS_PER_PASS = 4096
_FIRST_PREFERENCE = 8.0  # by which each head's own slot leads at the start


class SlotBias(Positions):
    """A learned bias for each stage, head and slot. The "IDs" are the windows: a stage, and then each slot's token."""

    def __init__(self, n_stages: int, n_heads: int, n_tokens: int) -> None:
        super().__init__()
        self.n_tokens = n_tokens
        own_slot = torch.eye(MOST_SLOTS)[torch.arange(n_heads) % MOST_SLOTS]  # [heads, slots]
        self.table = nn.Parameter(own_slot.repeat(n_stages, 1, 1) * _FIRST_PREFERENCE / BIAS_GAIN)

    def bias(self, layer: int, query_ids: Tensor, key_ids: Tensor) -> Tensor:
        (windows,) = query_ids
        biases = (BIAS_GAIN * self.table).index_select(0, windows[:, 0])  # [windows, heads, slots]
        return bias_by_token(biases, windows[:, 1:].unsqueeze(1), self.n_tokens)


class FoundWindowModel(nn.Module):
    slots: Tensor  # [stages, MOST_SLOTS, the numbers of a Slot]
    n_slots: Tensor  # [stages]

    def __init__(self, arch: Architecture, syntax: Syntax, windows: Sequence[Sequence[Slot]] = ()) -> None:
        super().__init__()
        self.syntax = syntax
        self.embed = nn.Embedding(syntax.n_tokens, arch.d_model)
        self.stages = nn.Embedding(syntax.n_stages, arch.d_model)
        self.body = Transformer(arch, SlotBias(syntax.n_stages, arch.n_heads, syntax.n_tokens))
        self.head = nn.Linear(arch.d_model, syntax.n_tokens, bias=False)

        self.register_buffer("slots", torch.zeros(syntax.n_stages, MOST_SLOTS, len(Slot._fields), dtype=torch.long))
        self.register_buffer("n_slots", torch.zeros(syntax.n_stages, dtype=torch.long))
        for index, window in enumerate(windows):
            self.n_slots[index] = len(window)
            self.slots[index, : len(window)] = torch.tensor(window).view(len(window), len(Slot._fields))

    def window(self, stage: int) -> list[Slot]:
        """The response's stages count from 1."""
        return [Slot(*numbers) for numbers in self.slots[stage - 1, : int(self.n_slots[stage - 1])].tolist()]

    def forward(self, windows: Tensor) -> Tensor:
        """[windows, 1 + slots] to logits [windows, vocabulary]. The first column is the stage, less 1."""
        writers = self.stages(windows[None, :, 0])  # [1, windows, d_model]
        hidden = self.body(writers, windows[None], memory=self.embed.weight[None]).hidden[0]
        logits: Tensor = self.head(hidden)
        return logits

    @torch.no_grad()
    def logits(self, windows: Ints) -> Tensor:
        """As a call, for any number of windows; the result is on the CPU."""
        pieces = torch.split(torch.from_numpy(windows), _WINDOWS_PER_PASS)
        return torch.cat([self(piece.to(device_of(self))).cpu() for piece in pieces])

    def solves(self, pairs: Sequence[Pair]) -> NDArray[np.bool_]:
        """Whether greedy decoding writes each whole response and then stops, by teacher forcing."""
        layout = Layout(self.syntax, pairs)
        solved = np.ones(len(pairs), dtype=bool)
        for stage in range(1, self.syntax.n_stages + 1):
            writers = layout.writers(stage)
            if len(writers.target):
                windows = read_windows(self.window(stage), layout, writers)
                _, different, which = np.unique(hash_rows(windows), return_index=True, return_inverse=True)
                chosen = self.logits(with_stage(stage, windows[different])).argmax(-1).numpy()[which]
                solved[writers.example[chosen != writers.target]] = False
        return solved

    def decode(self, query: str, most_tokens: int) -> tuple[str, bool]:
        """Token by token. Returns the response, and whether the network ended it."""
        syntax = self.syntax
        # Each field is a list of characters, since a string would be copied whenever it grows.
        stages: list[list[list[str]]] = [[list(field) for field in syntax.query_fields(query)], [[]]]
        windows = [self.window(stage) for stage in range(1, syntax.n_stages + 1)]
        answers: dict[tuple[int, ...], int] = {}  # the network's for each window, since windows come again
        written: list[str] = []
        for _ in range(most_tokens + 1):
            stage = len(stages) - 1
            seen = (stage, *(slot.read_one(syntax, stages) for slot in windows[stage - 1]))
            if seen not in answers:
                window = np.zeros((1, MOST_SLOTS), dtype=np.uint8)
                window[0, : len(seen) - 1] = seen[1:]
                answers[seen] = int(self.logits(with_stage(stage, window)).argmax())
            if answers[seen] == END:
                return "".join(written), True
            written.append(syntax.alphabet[answers[seen] - 1])
            _append(stages, written[-1], syntax)
        return "".join(written[:most_tokens]), False


def with_stage(stage: int, windows: NDArray[np.uint8]) -> Ints:
    return np.column_stack([np.full(len(windows), stage - 1), windows])


def _append(stages: list[list[list[str]]], character: str, syntax: Syntax) -> None:
    if character == "=" and len(stages) <= syntax.n_stages:
        stages.append([[]])
    elif character in syntax.separators:
        stages[-1].append([])
    else:
        stages[-1][-1].append(character)
