# The string tasks: copying, recall and polynomials at the paper's length, and four tasks at a half or a quarter of it.
- train: strings
  parameters: {scale: long_recall}
  grid: {sampler: &samplers [inv_sqrt, default], seed: &seeds [0, 1, 2]}
- train: strings  # three seeds a side leave this one open, so it has eight, and no more
  parameters: {scale: long_copy}
  grid: {sampler: *samplers, seed: [0, 1, 2, 3, 4, 5, 6, 7]}
- train: strings  # the side that is behind gets a lower and a higher rate
  parameters: {scale: long_copy, seed: 100}
  grid: {lr: [0.0015, 0.006]}
- train: strings
  parameters: {scale: long_recall, sampler: default, seed: 100, lr: 0.0003}
- train: strings  # at this rate, `inv_sqrt` fails too
  parameters: {scale: long_recall, lr: 0.003}
  grid: {sampler: *samplers, seed: [0, 1]}
- train: strings  # an hour a run, so one seed
  parameters: {scale: full, problem: polynomial_sum}
  grid: {sampler: *samplers}
- train: strings
  parameters: {scale: full}
  grid: {problem: [recall, selective_copy, copy, parity], sampler: *samplers, seed: *seeds}
- train: strings  # a wider network for the polynomials; neither budget makes it precise in every seed
  parameters: &wider
    {scale: full, problem: polynomial_sum, n_layers: 4, n_heads: 8, d_model: 64, d_mlp: 128, steps: 12000, batch_size: 256}
  grid: {seed: *seeds}
- train: strings
  parameters: {<<: *wider, steps: 30000, batch_size: 96}
  grid: {seed: [0, 1]}
