# The recorded runs of 10_sparsity_shift.
notebook: 10_sparsity_shift
