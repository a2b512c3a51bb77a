# IntSeqBERT's main table, at its own scale. Try `--dry-run` first.
# Without a copy of the OEIS this would train on the synthetic corpus: `-p corpus oeis` makes that an error.
train: sequences
grid: {scale: [paper_small, paper_middle, paper], variant: [dual, vanilla, magnitude]}
