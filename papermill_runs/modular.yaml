# The recorded runs of 10_sparsity_shift.
- notebook: 10_sparsity_shift
  parameters: {seeds: [0], controls: true}
- notebook: 10_sparsity_shift
  grid:
    seeds: [[1], [2]]
