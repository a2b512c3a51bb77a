"""Addition of many operands. Read `scratchpad` and `study`; `arrays` is a speed trick."""
