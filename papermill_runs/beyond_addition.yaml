# The recorded runs of 13_beyond_addition.
notebook: 13_beyond_addition
