"""A run is what it says: it is served only to the code that would train it again.

A run's key covers its settings. Beside it, a run keeps a digest of the package's source (`source`), a digest of the
user's own code (`own_code`), and a sample of how its training begins (`probe`). `check` sets these against the present.
"""
