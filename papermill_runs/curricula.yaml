# The recorded runs of 11_curricula_and_sample_cost.
notebook: 11_curricula_and_sample_cost
