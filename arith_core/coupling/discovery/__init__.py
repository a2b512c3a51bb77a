"""Length generalization from examples alone: `arith learn`.

In reading order: `pairs` (the examples), `layout` (stages and fields), `slots` (the candidates), `search` (the window),
`model`, `task` and `study`. `benchmark` holds the tasks on which the method is measured; the method never reads it.
"""
