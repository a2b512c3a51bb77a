"""Past the paper: four options for the network, and a solver that survives wrong residues."""
