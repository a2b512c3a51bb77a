# Each paper's headline and its baseline, most valuable first, sized for about 40 minutes of an H100:
#   arith sweep papermill_runs/paper_headlines.yaml --device cuda --minutes 55
# The sequences need a copy of the OEIS (`arith oeis fetch`). Without one, they train on the synthetic corpus.
- train: modular
  parameters: {scale: headline, n_terms: 128}
  grid: {sampler: [inv_sqrt, default]}
- train: multiplication
  parameters: {scale: headline}
  grid: {positions: [coupled, rope]}
- train: coupling
  parameters: {scale: headline}
  grid: {positions: [coupled, rope]}
- train: sequences
  parameters: {scale: headline}
  grid: {variant: [dual, vanilla, magnitude]}
