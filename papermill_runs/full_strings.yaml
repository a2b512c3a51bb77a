# The string tasks: two at the paper's length, and three at a quarter of it.
- train: strings  # an hour a run, so one seed
  parameters: {scale: full, problem: polynomial_sum}
  grid: {sampler: [inv_sqrt, default]}
- train: strings
  parameters: {scale: full, problem: recall, length: 64, q: 256}
  grid: &both {seed: [0, 1, 2], sampler: [inv_sqrt, default]}
- train: strings
  parameters: {scale: full, problem: parity, length: 64, q: 2}
  grid: *both
- train: strings
  parameters: {scale: full, problem: copy, length: 64}
  grid: *both
- train: strings
  parameters: {scale: full, problem: selective_copy, length: 64}
  grid: *both
