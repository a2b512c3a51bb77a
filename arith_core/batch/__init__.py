"""Notebooks run through papermill, one at a time or as a sweep. Use it through the `arith` command."""
