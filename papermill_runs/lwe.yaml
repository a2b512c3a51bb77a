# The recorded runs of 12_collapse_and_lwe.
notebook: 12_collapse_and_lwe
