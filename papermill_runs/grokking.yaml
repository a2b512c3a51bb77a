# The recorded runs of 15_grokking. Addition's seed 0 is shipped.
notebook: 15_grokking
