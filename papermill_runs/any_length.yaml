# The recorded runs of 24_any_length.
notebook: 24_any_length
