"""Writing scratchpad examples, and scoring a grid of them."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch

from arith_core.coupling import CouplingConfig
from arith_core.coupling.problem import cell_problems
from arith_core.coupling.scoring import solved
from arith_core.coupling.tokens import collate, vocabulary_size
from benchmarks.measure import Peers, Work, compared, measure

_STEPS = 10


def _plain_example(rng: np.random.Generator) -> tuple[str, list[int], list[int]]:
    lengths = rng.integers(1, 11, size=rng.integers(2, 11)).tolist()
    operands = [int(rng.integers(10 ** (length - 1), 10**length)) for length in lengths]
    width, (shift, first) = len(str(len(operands) * (10 ** max(lengths) - 1))), rng.integers(1, 28, size=2).tolist()
    sums = [str(total).zfill(width)[::-1] for total in itertools.accumulate(operands, initial=0)]
    text = "+".join(str(operand).zfill(width) for operand in operands) + "=" + ">".join(sums)
    down, up = [shift + place for place in range(width, -1, -1)], [shift + place for place in range(width + 1)]
    indices = [first + index for part in (operands, sums) for index in range(len(part)) for _ in range(width + 1)]
    return text, (down * len(operands))[:-1] + up * len(sums), indices[1:]


def examples(peers: Peers) -> Iterator[str]:
    config = CouplingConfig.at("paper")
    count = _STEPS * config.batch_size

    def ours() -> Work:
        task = config.task()
        return lambda: all(task.batches(step) for step in range(_STEPS))

    def authors() -> Work:
        dataset = peers.module(
            "position-coupling", "src.data.addition"
        ).MultipleAdditionScratchPadDatasetWithCoupledPositions
        options = {"max_n_operands": 10, "max_position_digits": 40, "max_position_operands": 40}

        def work() -> None:
            made = dataset(count, 1, 10, **options)
            for index in range(count):
                made[index]

        return work

    def plain() -> Work:
        rng = np.random.default_rng(0)
        return lambda: all(_plain_example(rng) for _ in range(count))

    theirs, peer = (authors, "the authors'") if peers.has("position-coupling") else (plain, "plain Python")
    yield compared(count, "examples", measure(ours, 10), measure(theirs, 2), f"{peer}, before tokenising")


def scoring(_: Peers) -> Iterator[str]:
    """The authors' model does not import with a current `transformers`, so the peer is its Llama, of our shape."""
    config = CouplingConfig.at(test_operands=12, test_digits=12)
    cells = [cell_problems(config.problem, "test", size, 100) for size in itertools.product(*config.axes.values())]

    def ours() -> Work:
        model = config.task().build_model().eval()
        return lambda: all(solved(model, cell) for cell in cells)

    def theirs() -> Work:
        from transformers import LlamaConfig, LlamaForCausalLM

        sizes = {"hidden_size": config.d_model, "intermediate_size": config.d_mlp, "head_dim": config.d_head}
        counts = {"num_hidden_layers": config.n_layers, "num_attention_heads": config.n_heads}
        shape = LlamaConfig.from_dict({"vocab_size": vocabulary_size(), "eos_token_id": None, **sizes, **counts})
        model = LlamaForCausalLM(shape).eval()  # type: ignore[no-untyped-call,unused-ignore]

        def work() -> None:
            for cell in cells:
                queries = collate(cell).tokens[:, : 1 + len(cell[0].query)]
                options = {"attention_mask": torch.ones_like(queries), "do_sample": False, "use_cache": True}
                model.generate(queries, max_new_tokens=1 + len(cell[0].response), **options)

        return work

    yield compared(100 * len(cells), "problems", measure(ours, 1), measure(theirs, 1), "transformers' greedy decoding")
