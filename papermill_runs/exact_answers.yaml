# The recorded runs of 14_exact_answers. Seed 0 is the shipped network.
notebook: 14_exact_answers
grid:
  seeds: [[0], [1], [2]]
