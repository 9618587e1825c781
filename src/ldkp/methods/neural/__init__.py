"""The neural tagger. Its attention and its training loop need only torch and transformers."""

import os

# OpenMP reads this when torch loads. By default its threads spin for milliseconds after each
# operation, which on a busy machine takes the core from the very thread that they wait for.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
