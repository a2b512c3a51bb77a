"""Past the paper: coupling by the differences of the IDs, which knows no largest size."""
