# The further seeds and rates that `arith claims` needs, the cheapest verdict first. `--status` tells which are done.
# Seeds from 100 tune a rate. Those that need the OEIS are in full_sequences.yaml.
- train: parity  # at the preset's rate, RoPE does not master its box in every seed
  parameters: {positions: rope, lr: 0.006}
  grid: {seed: &seeds [0, 1, 2]}
- train: modular
  parameters: {scale: full, q: 974269, vernier: true}
  grid: {seed: *seeds}
- train: modular
  parameters: {scale: full, alpha: 0.0}
  grid: {seed: *seeds}
- train: modular  # each example 100 times
  parameters: {scale: full, n_terms: 32, train_size: 10560, seed: 100}
  grid: {lr: &rates [0.001, 0.004]}
- train: modular
  parameters: {scale: full, sampler: default}
  grid: {seed: *seeds}
- train: modular
  parameters: {scale: full, sampler: default, seed: 100}
  grid: {lr: *rates}
- train: modular  # 36,000 steps are the paper's count of examples for this problem
  parameters: &cost {scale: full, n_terms: 18, q: 3329, sampler: default}
  grid: {steps: &budgets [6000, 36000], seed: *seeds}
- train: modular
  parameters: {<<: *cost, seed: 100}
  grid: {steps: *budgets, lr: *rates}
- train: modular
  parameters: {scale: full, sampler: uni}
  grid: {seed: *seeds}
- train: modular
  parameters: {scale: full, sampler: uni, seed: 100}
  grid: {lr: *rates}
- train: modular  # three seeds a side leave this one open, so it has eight, and no more
  parameters: {scale: full}
  grid: {seed: &eight_seeds [0, 1, 2, 3, 4, 5, 6, 7]}
- train: modular
  parameters: {scale: full, curriculum: hard, switch_share: 0.1}
  grid: {seed: *eight_seeds}
- train: modular
  parameters: {scale: full, seed: 100}
  grid: {lr: *rates}
- train: coupling  # eight seeds a side leave this one open, so it has twelve, and no more
  parameters: {scale: full_light_decay}
  grid: {layout: [standard, no_leading_zeros], seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}
- train: modular  # the scale's own 40,000 steps end too far below the paper
  parameters: &longest_sum {scale: full, n_terms: 128, steps: 64000}
  grid: {sampler: [inv_sqrt, default], seed: *seeds}
- train: modular
  parameters: {<<: *longest_sum, sampler: default, seed: 100}
  grid: {lr: *rates}
- train: modular  # no verdict rests on these
  parameters: {scale: full}
  grid: {n_terms: [64, 128], sampler: [inv_sqrt, default, uni], seed: *seeds}
- train: modular
  parameters: {scale: full}
  grid: {curriculum: [hard, both], switch_share: [0.01, 0.03, 0.1], seed: *seeds}
- train: modular
  parameters: {scale: full}
  grid: {curriculum: [hard, both], switch_loss: [0.01, 0.001], seed: *seeds}
