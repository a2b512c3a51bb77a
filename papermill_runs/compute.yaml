# The recorded runs behind the `compute` benchmark.
- train: modular
  parameters: {steps: 12000}
- train: modular
  parameters: {n_terms: 15, q: 3329}
  grid: {seed: [0, 1, 2]}
