"""Multiplication of two factors. Read `scratchpad` and `study`; `arrays` is a speed trick."""
