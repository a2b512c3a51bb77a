"""A problem as text with position IDs, and a batch of them as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

BOS, EOS = "^", "$"
VOCABULARY = "0123456789+*=>" + BOS + EOS
IGNORED = -100

_TOKEN_OF_BYTE = np.zeros(128, dtype=np.int64)
_TOKEN_OF_BYTE[list(VOCABULARY.encode())] = np.arange(len(VOCABULARY))


@dataclass(frozen=True, eq=False)
class Example:
    """One character is one token. BOS and EOS are left out; the query ends with `=`."""

    query: str
    response: str
    ids: NDArray[np.int64]  # [levels, tokens], each level from 1; 0 means unused

    @property
    def text(self) -> str:
        return self.query + self.response

    def shifted(self, offsets: Sequence[int]) -> "Example":
        """The same problem, with each level's IDs moved up."""
        moved = self.ids + np.asarray(offsets)[:, None]
        return Example(self.query, self.response, np.where(self.ids > 0, moved, 0))


class TokenBatch(NamedTuple):
    tokens: Tensor  # [batch, seq], from BOS
    ids: Tensor  # [batch, seq, levels]
    targets: Tensor  # [batch, seq]: the next token of the response or EOS, and IGNORED elsewhere
    share: Tensor  # of the step's loss, for each target


def tokenize(text: str) -> NDArray[np.int64]:
    return _TOKEN_OF_BYTE[np.frombuffer(text.encode(), dtype=np.uint8)]


def collate(examples: Sequence[Example], share: float = 1.0) -> TokenBatch:
    """Pad on the right, where a causal model never looks, so that no mask is needed."""
    shape = (len(examples), 1 + max(len(example.text) for example in examples))
    tokens = np.zeros(shape, dtype=np.int64)
    ids = np.zeros((*shape, len(examples[0].ids)), dtype=np.int64)
    targets = np.full(shape, IGNORED, dtype=np.int64)
    for row, example in enumerate(examples):
        whole = tokenize(BOS + example.text + EOS)
        end = len(whole) - 1
        tokens[row, :end] = whole[:-1]
        ids[row, 1:end] = example.ids.T
        targets[row, len(example.query) : end] = whole[len(example.query) + 1 :]
    return TokenBatch(torch.from_numpy(tokens), torch.from_numpy(ids), torch.from_numpy(targets), torch.tensor(share))
