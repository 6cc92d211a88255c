"""Writes an EER movie and sums its frames with tifffile and imagecodecs, as harness.script_peer describes.

eerdata.py MOVIE COUNT
"""

import struct
import sys
import time
import zlib

import numpy as np
import tifffile

SIDE = 4096
DOSE = 0.02
"""Electrons for each pixel of a frame, which is usual for a Falcon 4."""


def strip(rng: np.random.Generator) -> bytes:
    """Runs of 7 bits, each followed by 4 more unless it is 127 or the last."""
    hits = np.flatnonzero(rng.random(SIDE * SIDE, np.float32) < DOSE)
    skips, runs = np.divmod(np.diff(hits, prepend=-1, append=SIDE * SIDE) - 1, 127)
    events = np.cumsum(skips + 1) - 1
    codes, widths = np.full(events[-1] + 1, 127), np.full(events[-1] + 1, 7)
    codes[events], widths[events[:-1]] = runs | rng.integers(16, size=len(runs)) << 7, 11
    bits = (codes[:, None] >> np.arange(11) & 1)[np.arange(11) < widths[:, None]]
    packed = np.packbits(bits, bitorder="little").tobytes()
    return packed + bytes(2 + len(packed) % 2)


def write(movie: str, count: int) -> None:
    rng, metadata = np.random.default_rng(0), b"<metadata></metadata>\0"
    strips = [strip(rng) for _ in range(3)]
    with open(movie, "wb") as file:
        file.write(b"II+\0\x08\0\0\0" + struct.pack("<Q", 16 + len(metadata)) + metadata)
        for i in range(count):
            data, start = strips[i % len(strips)], file.tell() + 16 + 7 * 20
            tags = {256: SIDE, 257: SIDE, 259: 65001, 273: start, 278: SIDE, 279: len(data)}
            entries = b"".join(struct.pack("<HHQQ", tag, 16, 1, number) for tag, number in tags.items())
            entries += struct.pack("<HHQQ", 65001, 7, len(metadata) - 1, 16)
            file.write(struct.pack("<Q", 7) + entries + struct.pack("<Q", (start + len(data)) * (i + 1 < count)) + data)


def read(movie: str, fraction: int, check: bool) -> None:
    """Adds in uint8 and in place, which is the least work that gives these bytes."""
    digest, cpu, start = 0, time.process_time(), time.perf_counter()
    with tifffile.TiffFile(movie) as file:
        for first in range(0, len(file.pages), fraction):
            total = np.zeros((SIDE, SIDE), "u1")
            for i in range(first, first + fraction):
                total += file.pages[i].asarray().view("u1")
            digest = zlib.crc32(total.data, digest) if check else 0
    print(time.perf_counter() - start, time.process_time() - cpu, digest, flush=True)


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]))
    print("written", flush=True)
    for line in sys.stdin:
        size, checking = map(int, line.split())
        read(sys.argv[1], size, bool(checking))
