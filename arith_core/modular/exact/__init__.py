"""Past the paper: exact sums and products, by asking the network several times. `arith calc ... mod q` uses it."""
