# Cho et al.'s three tasks, each with every position scheme, at their own scale. Try `--dry-run` first.
- train: parity
  parameters: {scale: paper, precision: bf16}
  grid: &methods {positions: [coupled, nope, rope, fire], scratchpad: [true, false], seed: [0, 1, 2]}
- train: coupling
  parameters: {scale: paper, precision: bf16}
  grid: *methods
- train: multiplication
  parameters: {scale: paper, precision: bf16}
  grid: {positions: [coupled, nope, rope, fire], seed: [0, 1, 2]}
