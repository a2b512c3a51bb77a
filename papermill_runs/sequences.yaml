# The recorded runs of 31_nig_vs_totient. On another copy of the OEIS they get other keys: see docs/data.md.
notebook: 31_nig_vs_totient
parameters:
  overrides: {corpus: oeis}
grid:
  seeds: [[0], [1], [2]]
