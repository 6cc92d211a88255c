"""The files that arrays and groups are shown as, beside their plain bytes and their own libraries."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np
import zarr
from chunked import CHUNKS, FRAME_BYTES, SIDE, counts, frame_count
from harness import US, Bench, Row, Trial, workload


def _write_hdf5(path: Path, frames: int, compressed: bool) -> Path:
    """Compressing takes longer than all the rest, so the first row of chunks is stored again and again."""
    with h5py.File(path, "w") as file:
        options = {"chunks": CHUNKS, "compression": "gzip"} if compressed else {}
        data = file.create_dataset("data", (frames, SIDE, SIDE), "uint16", **options)
        corners = [(y, x) for y in range(0, SIDE, CHUNKS[1]) for x in range(0, SIDE, CHUNKS[2])]
        for rows, values in counts(frames):
            if compressed and rows.start > 0:
                for y, x in corners:
                    data.id.write_direct_chunk((rows.start, y, x), data.id.read_direct_chunk((0, y, x))[1])
            else:
                data[rows] = values
    return path


@workload
def headers(b: Bench) -> None:
    frames = frame_count(b)
    path, size = _write_hdf5(b.dir / "counts.h5", frames, compressed=False), frames * FRAME_BYTES

    def whole(row: Row, name: str, t: Trial) -> None:
        file = t.arrayfs(path) / name
        t.read(row, [file], skip=file.stat().st_size - size)

    for name in ("data/data.mrc", "data/data.h5", "data/data.nii", "data.safetensors"):
        row = Row(f"1024 x 512 x 512 uint16 as {Path(name).name}", size / 1e6, "MB/s", {"data.raw": 0.9})
        b.compare([path], {US: partial(whole, row, name), "data.raw": partial(whole, row, "data/data.raw")})


@workload
def hdf5_as_zarr(b: Bench) -> None:
    frames = frame_count(b)
    path = _write_hdf5(b.dir / "counts.h5", frames, compressed=True)
    row = Row(
        "gzip HDF5, 1024 x 512 x 512 uint16, as data.zarr in zarr-python", frames * FRAME_BYTES / 1e6, "MB/s", {"h5py": 1.5}
    )

    def mounted(t: Trial) -> None:
        store = t.arrayfs(path) / "data/data.zarr"
        with t.timed(row):
            values = np.asarray(zarr.open_array(store, mode="r")[:])
        t.saw(row, [values])

    def in_process(t: Trial) -> None:
        with t.timed(row), h5py.File(path) as file:
            values = file["data"][:]
        t.saw(row, [values])

    b.compare([path], {US: mounted, "h5py": in_process})
