# The string tasks: polynomials at the paper's length, recall at half of it, and three more at a quarter.
- train: strings  # an hour a run, so one seed
  parameters: {scale: full, problem: polynomial_sum}
  grid: {sampler: [inv_sqrt, default]}
- train: strings
  parameters: {scale: full}
  grid:
    problem: [recall, selective_copy, copy, parity]
    sampler: [inv_sqrt, default]
    seed: [0, 1, 2]
