"""One ranked list from the network, the guessers and the look-up."""
