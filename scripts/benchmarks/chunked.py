"""Zarr and b2nd arrays of detector counts, beside their own libraries reading in process."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import blosc2
import numcodecs
import numpy as np
import numpy.typing as npt
import zarr
from harness import US, Bench, Row, Trial, workload
from zarr.codecs import ZstdCodec

SIDE = 512
DEPTH = 16
CHUNKS = (DEPTH, 256, 256)
FRAME_BYTES = SIDE * SIDE * 2
READERS: dict[str, Callable[[Path], Any]] = {
    "zarr-python": lambda path: zarr.open_array(path, mode="r"),
    "python-blosc2": lambda path: blosc2.open(str(path), mode="r"),
}
BLOSC_LZ4: dict[str, Any] = {"zarr_format": 2, "compressors": numcodecs.Blosc("lz4", 5, numcodecs.Blosc.SHUFFLE)}
ZSTD: dict[str, Any] = {"zarr_format": 3, "compressors": ZstdCodec()}


def frame_count(b: Bench) -> int:
    return DEPTH * b.scaled(1024 // DEPTH)


def counts(frames: int) -> Iterator[tuple[slice, npt.NDArray[np.uint16]]]:
    """Shot noise on a bright disc with a dim halo, a row of chunks at a time. No two frames are equal."""
    y, x = np.ogrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    dose = 0.5 + 300 * np.exp(-20 * (x * x + y * y))
    values = np.random.default_rng(0).poisson(dose, (DEPTH, SIDE, SIDE)).astype(np.uint16)
    for start in range(0, frames, DEPTH):
        values[:, 0, 0] = np.arange(start, start + DEPTH)
        yield slice(start, start + DEPTH), values


def _write_zarr(path: Path, frames: int, codec: dict[str, Any]) -> Path:
    array = zarr.create_array(path, shape=(frames, SIDE, SIDE), chunks=CHUNKS, dtype="uint16", **codec)
    for rows, values in counts(frames):
        array[rows] = values
    return path


def _whole(b: Bench, path: Path, title: str, peer: str, target: float) -> None:
    row = Row(title, frame_count(b) * FRAME_BYTES / 1e6, "MB/s", {peer: target})

    def in_process(t: Trial) -> None:
        array = READERS[peer](path)
        with t.timed(row):
            values = array[:]
        t.saw(row, [values])

    b.compare([path], {US: lambda t: t.read(row, [t.arrayfs(path) / "data.raw"]), peer: in_process})


def _by_frame(b: Bench, path: Path, title: str, peer: str, target: float, picks: Sequence[int]) -> None:
    row = Row(title, len(picks), "frames/s", {peer: target})

    def mounted(t: Trial) -> None:
        frames = t.arrayfs(path) / "frames/raw"
        t.read(row, [frames / f"{i:08d}.raw" for i in picks])

    def in_process(t: Trial) -> None:
        array = READERS[peer](path)
        with t.timed(row):
            t.saw(row, (array[i] for i in picks))
            for i in () if t.checking else picks:
                array[i]

    b.compare([path], {US: mounted, peer: in_process})


def _zarr(b: Bench, name: str, codec: dict[str, Any]) -> None:
    frames = frame_count(b)
    path = _write_zarr(b.dir / "counts.zarr", frames, codec)
    _whole(b, path, f"{name}, 1024 x 512 x 512 uint16, whole", "zarr-python", 1.3)
    # zarr-python decodes 16 frames for each, so a quarter of them takes long enough.
    _by_frame(b, path, f"{name}, 256 frames in order", "zarr-python", 5, range(frames // 4))
    _by_frame(b, path, f"{name}, 256 frames at random", "zarr-python", 2, random.Random(0).sample(range(frames), frames // 4))


@workload
def zarr_blosc(b: Bench) -> None:
    _zarr(b, "Zarr v2 blosc-lz4", BLOSC_LZ4)


@workload
def zarr_zstd(b: Bench) -> None:
    _zarr(b, "Zarr v3 zstd", ZSTD)


@workload
def b2nd(b: Bench) -> None:
    frames, path = frame_count(b), b.dir / "counts.b2nd"
    array = blosc2.empty((frames, SIDE, SIDE), np.uint16, chunks=CHUNKS, urlpath=str(path), cparams={"codec": blosc2.Codec.LZ4})
    for rows, values in counts(frames):
        array[rows] = values
    _whole(b, path, "b2nd lz4, 1024 x 512 x 512 uint16, whole", "python-blosc2", 0.7)
    _by_frame(b, path, "b2nd lz4, 1024 frames in order", "python-blosc2", 0.5, range(frames))


@workload
def past_the_cache(b: Bench) -> None:
    frames = frame_count(b)
    path = _write_zarr(b.dir / "counts.zarr", frames, BLOSC_LZ4)
    size, roomy = frames * FRAME_BYTES, "a cache that holds it"
    row = Row("a Zarr of 10 x the cache, whole", size / 1e6, "MB/s", {roomy: 0.75}, max_megabytes=size / 10 / 1e6 + 150)

    def whole(cache_size: int, t: Trial) -> None:
        t.read(row, [t.arrayfs(f"--cache-size={cache_size}", path) / "data.raw"])

    b.compare([path], {US: partial(whole, size // 10), roomy: partial(whole, 2 * size)})


@workload
def many_chunks(b: Bench) -> None:
    """Only the last chunk is stored: ten million files would take longer to write than all the rest."""
    path = b.dir / "many.zarr"
    array = zarr.create_array(path, shape=(b.scaled(10_000_000), 16, 16), chunks=(1, 16, 16), dtype="uint16")
    array[-1] = 7
    row = Row("mounting a Zarr of 10,000,000 chunks, one of them stored, and reading that", max_seconds=0.2)

    def mounted(t: Trial) -> None:
        with t.timed(row):
            last = (t.arrayfs(path) / f"frames/raw/{array.shape[0] - 1:08d}.raw").read_bytes()
        t.saw(row, [last])

    def in_process(t: Trial) -> None:
        with t.timed(row):
            last = READERS["zarr-python"](path)[-1]
        t.saw(row, [last])

    b.compare([path], {US: mounted, "zarr-python": in_process})
