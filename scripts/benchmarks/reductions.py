"""Sums, maxima, bins and transposes of 1 GiB of uint16, beside NumPy on the mapped file."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import numpy.typing as npt
import zarr
from harness import US, Bench, Row, Trial, workload
from zarr.codecs import ZstdCodec

SIDE = 512
DEPTH = 16
SMALL_CACHE = "--cache-size=100MiB"
WHOLE_CACHE = "default cache"

Array = npt.NDArray[np.generic]


def _write(b: Bench, frames: int = 2048) -> Path:
    """No two frames are equal."""
    path, frames = b.dir / "frames.npy", DEPTH * b.scaled(frames // DEPTH)
    counts = np.random.default_rng(0).poisson(20, (DEPTH, SIDE, SIDE)).astype(np.uint16)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<u2", "fortran_order": False, "shape": (frames, SIDE, SIDE)})
        for start in range(0, frames, DEPTH):
            counts[:, 0, 0] = np.arange(start, start + DEPTH)
            file.write(counts.data)
    return path


def _compare(b: Bench, path: Path, views: Mapping[str, tuple[float, Callable[[Array], Array]]]) -> None:
    """Each view beside NumPy, and then with a cache of a tenth of the array beside itself with the default one."""
    megabytes = path.stat().st_size / 1e6
    rows = {view: Row(f"{view} of 1 GiB of uint16", megabytes, "MB/s", {"NumPy": target}) for view, (target, _) in views.items()}
    bounded = {
        view: Row(f"{view}, ten times the cache", megabytes, "MB/s", {WHOLE_CACHE: 0.75}, max_megabytes=260) for view in views
    }

    def mounted(t: Trial, rows: Mapping[str, Row], *flags: str) -> None:
        point = t.arrayfs(*flags, path)
        for view, row in rows.items():
            t.read(row, [point / view / "data.raw"])

    def in_process(t: Trial) -> None:
        mapped = np.load(path, mmap_mode="r")
        for view, (_, compute) in views.items():
            with t.timed(rows[view]):
                result = compute(mapped)
            t.saw(rows[view], [result])

    b.compare([], {US: lambda t: mounted(t, rows), "NumPy": in_process})
    b.compare([], {US: lambda t: mounted(t, bounded, SMALL_CACHE), WHOLE_CACHE: lambda t: mounted(t, bounded)})


@workload
def sums(b: Bench) -> None:
    _compare(b, _write(b), {"sum/0": (3, lambda a: np.sum(a, 0)), "sum/1,2": (3, lambda a: np.sum(a, (1, 2)))})


@workload
def maxima(b: Bench) -> None:
    _compare(b, _write(b), {"max/0": (3, lambda a: np.max(a, 0)), "max/1,2": (3, lambda a: np.max(a, (1, 2)))})


@workload
def bins(b: Bench) -> None:
    _compare(b, _write(b), {"bin/1,4,4": (5, lambda a: np.sum(a.reshape(-1, SIDE // 4, 4, SIDE // 4, 4), (2, 4)))})


@workload
def transpose(b: Bench) -> None:
    _compare(b, _write(b), {"transpose/2,0,1": (1, lambda a: np.ascontiguousarray(a.transpose(2, 0, 1)))})


@workload
def transpose_chunks(b: Bench) -> None:
    """Every frame of the result needs every chunk, so with a small cache they go through the spill file."""
    frames, store = np.load(_write(b, 1024), mmap_mode="r"), b.dir / "frames.zarr"
    zarr.create_array(store, data=frames, chunks=(DEPTH, 256, 256), compressors=ZstdCodec(level=1))
    row = Row(
        "transpose/2,0,1 of 512 MiB of Zarr with zstd, ten times the cache", frames.nbytes / 1e6, "MB/s", {WHOLE_CACHE: 0.75}
    )

    def mounted(t: Trial, *flags: str) -> None:
        t.read(row, [t.arrayfs(*flags, store) / "transpose/2,0,1/data.raw"])

    b.compare([], {US: lambda t: mounted(t, "--cache-size=51MiB"), WHOLE_CACHE: mounted})
