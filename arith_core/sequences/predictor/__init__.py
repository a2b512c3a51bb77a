"""`arith next`: it reads a sequence, gathers candidates from the network, guessers and a look-up, and ranks them."""
