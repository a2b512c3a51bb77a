# Cho et al.'s three tasks, each with every position scheme, at their own scale. Try `--dry-run` first.
- train: parity
  parameters: {scale: paper}
  grid: &methods {positions: [coupled, nope, rope, fire], scratchpad: [true, false], seed: [0, 1, 2]}
- train: coupling
  parameters: {scale: paper}
  grid: *methods
- train: multiplication
  parameters: {scale: paper}
  grid: {positions: [coupled, nope, rope, fire], seed: [0, 1, 2]}
