"""What a decoder writes, and whether that is right."""

from collections.abc import Iterator, Sequence

import torch

from arith_core.coupling.model import ScratchpadModel
from arith_core.coupling.tokens import EOS, IGNORED, Example, TokenBatch, collate, detokenize
from arith_core.nn import KVCache
from arith_core.training.task import to_device

_TOKENS_PER_PASS = 4096
_TOKENS_PER_CACHE = 32_768


def _batches(model: ScratchpadModel, examples: Sequence[Example], n_tokens: int) -> Iterator[TokenBatch]:
    size = max(1, n_tokens // max(len(example.text) for example in examples))
    for start in range(0, len(examples), size):
        yield to_device(collate(examples[start : start + size]), model)


@torch.no_grad()
def solved(model: ScratchpadModel, examples: Sequence[Example]) -> list[bool]:
    """Whether greedy decoding writes each whole response, EOS included.

    One teacher-forced pass is enough: decoding follows the true response until its first wrong token.
    """
    verdicts: list[bool] = []
    for batch in _batches(model, examples, _TOKENS_PER_PASS):
        right = model(batch.tokens, batch.ids).argmax(-1) == batch.targets
        verdicts += (right | (batch.targets == IGNORED)).all(-1).tolist()
    return verdicts


@torch.no_grad()
def decode(model: ScratchpadModel, examples: Sequence[Example]) -> list[str]:
    """Greedy decoding, up to EOS or the end of the IDs. It reads the queries and the IDs, never the responses."""
    shapes = {(len(example.query), len(example.text)) for example in examples}
    if len(shapes) != 1:
        raise ValueError("problems that are decoded together must have one shape")
    ((n_query, n_text),) = shapes
    texts: list[str] = []
    for batch in _batches(model, examples, _TOKENS_PER_CACHE):
        cache, written, tokens = KVCache(n_text + 1), [], batch.tokens[:, : n_query + 1]
        while cache.length < cache.capacity:
            ids = batch.ids[:, cache.length : cache.length + tokens.shape[1]]
            tokens = model(tokens, ids, cache)[:, -1:].argmax(-1)
            written.append(tokens)
        texts += map(detokenize, torch.cat(written, dim=1).cpu().numpy())
    return ["".join(text.partition(EOS)[:2]) for text in texts]


def answered(model: ScratchpadModel, examples: Sequence[Example]) -> list[bool]:
    """Whether the last number that greedy decoding writes before EOS is right, whatever came before it."""
    return [
        written.rpartition(">")[2] == example.response.rpartition(">")[2] + EOS
        for written, example in zip(decode(model, examples), examples, strict=True)
    ]
