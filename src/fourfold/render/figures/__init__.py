"""The figures, drawn with Matplotlib from a `Chart`."""

import os
import sys
from contextlib import suppress

# Jupyter hands its own MPLBACKEND to every program that it starts, and where that backend is not installed, importing
# Matplotlib fails. Files need no backend. One that is installed still takes effect for the user's own plots.
if "matplotlib" not in sys.modules and (_backend := os.environ.pop("MPLBACKEND", None)):
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = _backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = _backend
