# The recorded runs of 22_multiplication.
notebook: 22_multiplication
parameters: {controls: true}
