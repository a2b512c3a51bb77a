"""Two ways to do less work than the plain stack of blocks. No paper's method needs either.

With a `memory`, the tokens attend to a fixed set of vectors and not to one another: the windowed models use that to
attend to their vocabulary. With `only`, the last MLP runs on the chosen rows alone: IntSeqBERT needs only masked terms.
"""

from collections.abc import Sequence

from torch import Tensor

from arith_core.nn.attention import Context
from arith_core.nn.block import Block


def run_with_shortcuts(
    blocks: Sequence[Block], x: Tensor, context: Context, memory: Tensor | None, only: Tensor | None
) -> Tensor:
    for block in blocks:
        x = block.add_attention(x, context) if memory is None else _add_attention_to(memory, block, x, context)
        if only is not None and block is blocks[-1]:
            x = x.flatten(0, 1).index_select(0, only)  # [rows, d_model]
        x = block.add_mlp(x)
    return x


def _add_attention_to(memory: Tensor, block: Block, x: Tensor, context: Context) -> Tensor:
    update = block.attention(block.before_attention(x), block.before_attention(memory), context)
    out: Tensor = block.after_attention(x + block.dropout(update))
    return out
