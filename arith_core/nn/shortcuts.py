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
    # A hook in the last MLP must see every row, as it does in the plain stack.
    hooked = blocks[-1].mlp.hook_post.in_use or blocks[-1].hook_resid_post.in_use
    for block in blocks:
        x = block.add_attention(x, context) if memory is None else _add_attention_to(memory, block, x, context)
        if block is blocks[-1] and not hooked:
            x = _rows(x, only)
        x = block.add_mlp(x)
    return _rows(x, only) if hooked else x


def _rows(x: Tensor, only: Tensor | None) -> Tensor:
    return x if only is None else x.flatten(0, 1).index_select(0, only)  # [rows, d_model]


def _add_attention_to(memory: Tensor, block: Block, x: Tensor, context: Context) -> Tensor:
    x = block.hook_resid_pre(x)
    update = block.attention(block.before_attention(x), block.before_attention(memory), context)
    out: Tensor = block.hook_resid_mid(block.after_attention(x + block.dropout(update)))
    return out
