"""Sequences as people bring them: typed, pasted, or in a file."""
