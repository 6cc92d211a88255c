"""Makes arrays in arrays/, or checks their pictures in mnt/."""

import sys
from pathlib import Path

import numpy as np
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float16", "float32", "float64"]
SHAPES = {"grey": (3, 37, 1001), "colour": (3, 37, 601, 3), "alpha": (3, 5, 7, 4)}
PILLOW = ["uint8-grey", "uint8-colour", "uint8-alpha", "uint16-grey", "int32-grey", "float32-grey"]
BIG = (1100, 1000, 1000)  # 4.4 GB of float32, nearly all a hole

random = np.random.default_rng(0)
arrays = {f"{dtype}-{name}": random.uniform(0, 127, shape).astype(dtype) for dtype in TYPES for name, shape in SHAPES.items()}
arrays["uint16-grey"] *= 511
last = random.random(BIG[1:], np.float32)


def make() -> None:
    Path("arrays").mkdir()
    for name, array in arrays.items():
        np.save(f"arrays/{name}.npy", np.asfortranarray(array.astype(array.dtype.newbyteorder(">"))))
        array.tofile(f"arrays/{name}.bytes")
    np.lib.format.open_memmap("arrays/big.npy", "w+", np.float32, BIG)[-1] = last


def check() -> None:
    for name, array in arrays.items():
        shown = Path(f"mnt/{name}.npy.d")
        assert_array_equal(np.load(shown / "data.npy", mmap_mode="r"), array, name, strict=True)
        assert_array_equal(tifffile.imread(shown / "data.tif"), array, name, strict=True)
        assert_array_equal(tifffile.imread(shown / "frames/tif/00000001.tif"), array[1], name, strict=True)
        if name in PILLOW:
            with Image.open(shown / "data.tif") as pages:
                pages.seek(2)
                assert_array_equal(np.asarray(pages), array[2], name)
        if name in PILLOW and array.dtype.kind == "u":
            assert_array_equal(np.asarray(Image.open(shown / "frames/png/00000002.png")), array[2], name)
    with tifffile.TiffFile("mnt/big.npy.d/data.tif") as big:
        assert big.is_bigtiff and len(big.pages) == BIG[0]
        assert_array_equal(big.pages[-1].asarray(), last)
    with Image.open("mnt/big.npy.d/data.tif") as pages:
        pages.seek(BIG[0] - 1)
        assert_array_equal(np.asarray(pages), last)


{"make": make, "check": check}[sys.argv[1]]()
