"""From a magnitude, a sign and residues back to an integer."""
