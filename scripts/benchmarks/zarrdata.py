"""Reads a remote array whole with zarr-python, as harness.script_peer describes. The array is already written.

zarrdata.py STORE URL
"""

import sys
import time
import zlib

import numpy as np
import zarr


def read(url: str, check: bool) -> None:
    array = zarr.open_array(url, mode="r")
    cpu, start = time.process_time(), time.perf_counter()
    values = np.asarray(array[:])
    print(time.perf_counter() - start, time.process_time() - cpu, zlib.crc32(values.data) if check else 0, flush=True)


if __name__ == "__main__":
    print("ready", flush=True)
    for line in sys.stdin:
        read(sys.argv[2], line.split()[1] == "1")
