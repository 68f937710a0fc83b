"""Names for the kinds of array that hypee passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]
Reals = Floats | Doubles
