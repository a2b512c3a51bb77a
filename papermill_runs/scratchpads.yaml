# The recorded runs of 20_scratchpads.
notebook: 20_scratchpads
parameters: {controls: true}
