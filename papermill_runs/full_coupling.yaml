# Cho et al.'s own problems with our network, most valuable first. A baseline that stays at 0 has one seed.
- train: multiplication
  parameters: {scale: full}
  grid: {seed: &seeds [0, 1, 2]}
- train: multiplication  # the embeddings' low rate was chosen for coupling, and might hold a baseline back
  parameters: &rope {scale: full, positions: rope, table_lr: null}
  grid: {lr: [0.0015, 0.004], seed: *seeds}  # at neither rate does RoPE master its box in every seed
- train: multiplication  # the run that chose its lower rate
  parameters: {<<: *rope, lr: 0.0015, seed: 100}
- train: multiplication  # a plainer network, without and with decoys, which are our extension
  grid: {scale: [full_fast_tables, full_extended], seed: *seeds}
- train: coupling
  grid: {scale: [full, full_extended], seed: &eight_seeds [0, 1, 2, 3, 4, 5, 6, 7]}
- train: coupling  # the budget of multiplication
  parameters: &longer {scale: full_longer}
  grid: {seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]}
- train: coupling
  parameters: {<<: *longer, layout: no_leading_zeros}
  grid: {seed: *seeds}
- train: coupling
  parameters: {scale: full, decoys: 32}
  grid: {seed: *seeds}
- train: coupling  # a plainer network
  parameters: {scale: full_fast_tables}
  grid: {seed: *seeds}
- train: coupling  # that with both extensions
  parameters: {scale: full_fast_tables, decoys: 32, sharpen: 1.7, weight_decay: 0.1}
  grid: {seed: *seeds}
- train: coupling  # with little weight decay: the network of the baselines and ablations
  parameters: &light {scale: full_light_decay}
  grid: {seed: *eight_seeds}
- train: multiplication
  parameters: {scale: full_fast_tables, positions: rope}
  grid: {lr: [0.0025, 0.005], seed: *seeds}
- train: coupling
  parameters: {<<: *light, positions: rope}
- train: coupling
  parameters: {<<: *light, positions: rope, table_lr: null}
- train: coupling
  parameters: {<<: *light, scratchpad: false}
- train: coupling
  parameters: {<<: *light, layout: no_reversal}
- train: coupling
  parameters: {<<: *light, layout: no_leading_zeros}
  grid: {seed: *eight_seeds}
- train: coupling
  parameters: {scale: full, layout: no_leading_zeros}
  grid: {seed: *seeds}
- train: coupling
  parameters: *light
  grid: {positions: [nope, fire]}
- train: multiplication
  parameters: {scale: full_fast_tables}
  grid: {positions: [nope, fire]}
