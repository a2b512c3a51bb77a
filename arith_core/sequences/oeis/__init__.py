"""The corpus: the OEIS's files, the filter and split, and a synthetic stand-in."""
