# IntSeqBERT as published, with our network. Most runs take an hour or more, and each has one seed.
# On another copy of the OEIS the runs get other keys: see docs/data.md.
- train: sequences
  parameters: {scale: full, corpus: oeis}
  grid: {variant: [dual, vanilla, magnitude]}
- train: sequences  # the network of `arith next`, from the shipped weights of its first stage
  parameters: {scale: shipped_full, corpus: oeis}
- train: sequences  # a fourteenth of the encoder's weights, as the paper's Small is of its Large
  parameters: {scale: full, corpus: oeis, n_layers: 2, n_heads: 2, d_model: 48, d_mlp: 96}
