# Saxena et al.'s main tables, at their own scale. Try `--dry-run` first.
- train: modular  # the samplers
  parameters: {scale: paper}
  grid: {n_terms: [16, 32, 64, 128], q: [257, 3329, 974269], sampler: [default, uni, inv_sqrt]}
- train: modular  # curricula
  parameters: {scale: paper}
  grid: {n_terms: [16, 32, 64, 128], curriculum: [hard, both], switch_share: [0.01, 0.03, 0.1]}
- train: modular  # products
  parameters: {scale: paper, function: product, embedding: token}
  grid: {n_terms: [16, 32, 64], q: [97, 257, 3329]}
