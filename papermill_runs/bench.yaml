# The recorded runs of 41_the_bench.
notebook: 41_the_bench
