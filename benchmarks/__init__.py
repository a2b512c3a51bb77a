"""Each hot path beside a peer, on one thread. `make bench` runs them, and docs/performance.md has the figures."""

import os

# Set before numpy and torch are loaded.
os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"))
