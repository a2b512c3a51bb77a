# The recorded runs of 21_position_coupling_ablations.
notebook: 21_position_coupling_ablations
parameters: {controls: true}
