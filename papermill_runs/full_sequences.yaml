# IntSeqBERT as published, with our network. Most runs take half an hour or more.
# On another copy of the OEIS the runs get other keys: see docs/data.md.
- train: sequences
  parameters: &full {scale: full, corpus: oeis}
  grid: {seed: &seeds [0, 1, 2], variant: &variants [dual, vanilla, magnitude]}
- train: sequences  # the network of `arith next`, from the shipped weights of its first stage
  parameters: {scale: shipped_full, corpus: oeis}
- train: sequences  # a fourteenth of the encoder's weights, as the paper's Small is of its Large
  parameters: &small {<<: *full, n_layers: 2, n_heads: 2, d_model: 48, d_mlp: 96}
  grid: {seed: *seeds}
- train: sequences  # seeds from 100 tune a rate
  parameters: {<<: *small, seed: 100}
  grid: {lr: &rates [0.0015, 0.006]}
- train: sequences
  parameters: {<<: *full, seed: 100}
  grid: {variant: *variants, lr: *rates}
# Each baseline did better on validation data at another rate, so a verdict against it needs its seeds there.
- train: sequences  # on MMA
  parameters: &slower {<<: *full, variant: magnitude, lr: 0.0015}
  grid: {seed: *seeds}
- train: sequences
  parameters: {<<: *slower, seed: 100, lr: 0.00075}
- train: sequences  # on sizes
  parameters: {<<: *full, variant: vanilla, lr: 0.006}
  grid: {seed: *seeds}
- train: sequences
  parameters: {<<: *full, variant: vanilla, seed: 100, lr: 0.012}
