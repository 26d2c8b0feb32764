"""Names for the array types that appear in signatures."""

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Texts = NDArray[np.str_]
Masks = NDArray[np.uint64]
"""Sensor sets: bit i stands for the catalog's sensor i."""
