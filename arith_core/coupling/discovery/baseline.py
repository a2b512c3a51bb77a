"""The baselines: an ordinary decoder on the same examples, with no positions or with RoPE."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arith_core.coupling.discovery.layout import END
from arith_core.coupling.discovery.pairs import Pair
from arith_core.coupling.discovery.settings import LearnSettings
from arith_core.coupling.discovery.task import PairsTask
from arith_core.coupling.model import BLOCK, ScratchpadModel
from arith_core.coupling.scoring import solved_rows
from arith_core.coupling.task import response_loss
from arith_core.coupling.tokens import IGNORED, TokenBatch, token_piece
from arith_core.nn import Positions, Rotary
from arith_core.training import random_stream
from arith_core.training.batches import group_by_length, to_device

_TOKENS_PER_PASS = 4096
_FIRST_LOOK = 48  # tokens of a response: most long ones go wrong by then, and need not be read to their end


def build_decoder(config: LearnSettings) -> ScratchpadModel:
    positions = Rotary() if config.method == "rope" else Positions()
    return ScratchpadModel(config.architecture(causal=True, **BLOCK), positions, False, config.syntax.n_tokens)


class DecoderTask(PairsTask[ScratchpadModel, TokenBatch]):
    piece = staticmethod(token_piece)

    def build_model(self) -> ScratchpadModel:
        return build_decoder(self.config)

    def batches(self, step: int) -> list[TokenBatch]:
        rows = random_stream("train", self.config.seed, step).integers(len(self.shorter), size=self.config.batch_size)
        pairs = [self.shorter[row] for row in rows]
        share = 1 / sum(len(pair.response) + 1 for pair in pairs)
        groups = group_by_length([len(pair.query) + len(pair.response) for pair in pairs], 2)
        return [self._collate([pairs[row] for row in group], share) for group in groups]

    def _collate(self, pairs: Sequence[Pair], share: float = 1.0, most_written: int | None = None) -> TokenBatch:
        """END stands before the query, between it and the response, and after that."""
        texts = [
            self.config.syntax.tokenize(f"\0{pair.query}\0" + f"{pair.response}\0"[:most_written]) for pair in pairs
        ]
        tokens = np.full((len(pairs), max(map(len, texts)) - 1), END)
        targets = np.full(tokens.shape, IGNORED)
        for row, (pair, text) in enumerate(zip(pairs, texts, strict=True)):
            first_writer = len(pair.query) + 1
            tokens[row, : len(text) - 1] = text[:-1]
            targets[row, first_writer : len(text) - 1] = text[first_writer + 1 :]
        no_ids = torch.zeros(*tokens.shape, 1, dtype=torch.long)
        return TokenBatch(torch.from_numpy(tokens), no_ids, torch.from_numpy(targets), torch.tensor(share))

    def loss(self, model: ScratchpadModel, batch: TokenBatch) -> Tensor:
        return response_loss(model, batch)

    def solves(self, model: ScratchpadModel, pairs: Sequence[Pair]) -> NDArray[np.bool_]:
        solved = self._writes(model, pairs, _FIRST_LOOK)
        undecided = [row for row, pair in enumerate(pairs) if solved[row] and len(pair.response) >= _FIRST_LOOK]
        solved[undecided] = self._writes(model, [pairs[row] for row in undecided], None)
        return solved

    def _writes(self, model: ScratchpadModel, pairs: Sequence[Pair], most_written: int | None) -> NDArray[np.bool_]:
        longest = max((len(pair.query) + len(pair.response[:most_written]) for pair in pairs), default=1)
        size = max(1, _TOKENS_PER_PASS // longest)
        batches = (
            self._collate(pairs[start : start + size], 1.0, most_written) for start in range(0, len(pairs), size)
        )
        return np.array([verdict for batch in batches for verdict in solved_rows(model, to_device(batch, model))], bool)
