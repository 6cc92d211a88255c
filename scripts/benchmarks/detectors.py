"""Detector frames, corrections and HDF5."""

import tarfile
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import numpy.typing as npt
from harness import Argument, Bench, Row, Trial, workload

Frames = npt.NDArray[np.generic]

SIDE = 256
HEADER_SIZE = 384
DISTINCT = 16
"""How many different frames a recording repeats."""


def _patterns(side: int) -> Frames:
    """Counts of electrons: a bright disc on a dim ground."""
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    return np.random.default_rng(0).poisson(2 + 400 * np.exp(-16 * (x * x + y * y)), (DISTINCT, side, side)).astype("<u2")


def _mib_frames(patterns: Frames, numbers: range) -> Iterator[bytes]:
    _, height, width = patterns.shape
    pixels = [pattern.astype(">u2").tobytes() for pattern in patterns]
    for i in numbers:
        header = f"MQ1,{i + 1:06d},{HEADER_SIZE:05d},01,{width:04d},{height:04d},U16,   1x1,01,"
        yield header.encode().ljust(HEADER_SIZE, b"\0") + pixels[i % DISTINCT]


def _checksum(patterns: Frames, count: int) -> int:
    crc = 0
    for i in range(count):
        crc = zlib.crc32(patterns[i % DISTINCT].data, crc)
    return crc


@workload
def frames(b: Bench) -> None:
    """The recording is the tar's member, so that both contenders read the same pages."""
    count, patterns = b.scaled(16384), _patterns(SIDE)
    tar, member = b.dir / "scan.tar", tarfile.TarInfo("scan.mib")
    member.size = count * (HEADER_SIZE + patterns[0].nbytes)
    tar_header = member.tobuf(tarfile.GNU_FORMAT)
    with tar.open("wb") as file:
        file.write(tar_header)
        file.writelines(_mib_frames(patterns, range(count)))
        file.write(bytes(-member.size % 512 + 1024))
    rng = np.random.default_rng(1)
    dark, gain = rng.random((SIDE, SIDE), np.float32), rng.random((SIDE, SIDE), np.float32) + np.float32(0.5)
    np.save(b.dir / "dark.npy", dark)
    np.save(b.dir / "gain.npy", gain)

    def measure(title: str, target: float, args: Sequence[Argument], served: Frames) -> None:
        size = count * served[0].nbytes
        row = Row(title, size / 1e6, "MB/s", {"a tar member": target})

        def mounted(t: Trial) -> None:
            t.read(row, [t.arrayfs(*args) / "data.raw"])
            if t.checking and t.digests[row] != _checksum(served, count):
                raise RuntimeError(f"{title}: arrayfs and NumPy give different bytes")

        def plain(t: Trial) -> None:
            t.read(row, [t.arrayfs(tar) / "files/scan.mib"])
            # Its bytes are others, and not as many: only the rates compare.
            del t.digests[row]
            t.samples[row].seconds *= size / member.size
            t.samples[row].cpu *= size / member.size

        b.compare([tar], {"arrayfs": mounted, "a tar member": plain})

    layout = ["--format=raw", "--raw-dtype=<u2", f"--sig-shape={SIDE},{SIDE}", f"--frame-header={HEADER_SIZE}"]
    mib = f"{tar}.d/files/scan.mib"
    measure("`data.raw` of 2 GiB of uint16 frames with headers", 0.8, [*layout, mib], patterns.byteswap())
    measure("the same as Merlin MIB, which is big-endian", 0.8, [mib], patterns)
    corrections: list[Argument] = ["--dark", b.dir / "dark.npy", "--gain", b.dir / "gain.npy"]
    measure("that MIB with dark and gain, as float32", 0.7, [*corrections, mib], (patterns.astype("<f4") - dark) * gain)


@workload
def hdf5_gzip(b: Bench) -> None:
    import h5py

    count, patterns = b.scaled(1024), _patterns(2 * SIDE)
    chunks = [zlib.compress(pattern.tobytes(), 4) for pattern in patterns]
    path, shape = b.dir / "gzip.h5", patterns.shape[1:]
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("data", (count, *shape), "<u2", chunks=(1, *shape), compression="gzip")
        for i in range(count):
            dataset.id.write_direct_chunk((i, 0, 0), chunks[i % DISTINCT])
    row = Row("512 MiB of HDF5, gzip, a chunk per frame, in order", count * patterns[0].nbytes / 1e6, "MB/s", {"h5py": 1.8})

    def library(t: Trial) -> None:
        frame, crc = np.empty_like(patterns[0]), 0
        with h5py.File(path) as file, t.timed(row):
            dataset = file["data"]
            for i in range(count):
                dataset.read_direct(frame, i)
                crc = zlib.crc32(frame.data, crc) if t.checking else 0
        t.digests[row] = crc

    b.compare([path], {"arrayfs": lambda t: t.read(row, [t.arrayfs(path) / "data/data.raw"]), "h5py": library})


@workload
def mount_set(b: Bench) -> None:
    """Mounting reads no pixels, so the frames are small. Above scale 1 the files grow, and not their number."""
    count, patterns = b.scaled(100_000), _patterns(16)

    def mount(row: Row, folder: Path, t: Trial) -> None:
        with t.timed(row):
            last = t.arrayfs(folder / "scan1.mib") / f"frames/raw/{count - 1:08d}.raw"
        if last.read_bytes() != patterns[(count - 1) % DISTINCT].tobytes():
            raise RuntimeError(f"{row.title}: the last frame is wrong")

    for title, files in ("mounting a MIB set of 100,000 frames in 100 files", 100), ("the same in 100,000 files", 100_000):
        folder, each = b.dir / str(files), -(-count // files)
        folder.mkdir()
        for number, first in enumerate(range(0, count, each), 1):
            (folder / f"scan{number}.mib").write_bytes(b"".join(_mib_frames(patterns, range(first, min(first + each, count)))))
        b.compare([folder], {"arrayfs": partial(mount, Row(title, max_seconds=0.5), folder)})
