"""Sums one frame of a mounted array. Only the chunks that hold it are decoded.

python numpy_mmap.py MOUNTPOINT FRAME
"""

import sys
from pathlib import Path

import numpy as np

array = np.load(Path(sys.argv[1]) / "data.npy", mmap_mode="r")
print(array.shape, array.dtype, array[int(sys.argv[2])].sum())
