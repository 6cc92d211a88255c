"""NIfTI and NetCDF from the mapping, and EER summed into fractions."""

import struct
import tarfile
from functools import partial

import numpy as np
from harness import Bench, Row, Trial, script_peer, workload

SIDE = 512
FRACTION = 32


def _nifti_header(count: int) -> bytes:
    """NIfTI-1, of uint16."""
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 3, SIDE, SIDE // 2, count, 1, 1, 1, 1)
    struct.pack_into("<2h", header, 70, 512, 16)
    struct.pack_into("<f", header, 108, len(header))
    header[344:348] = b"n+1\0"
    return bytes(header)


def _netcdf_header(count: int) -> bytes:
    """CDF-1, with a record variable v of bytes."""

    def name(text: bytes) -> bytes:
        return struct.pack(">i4s", len(text), text)

    dimensions = b"".join(name(text) + struct.pack(">i", length) for text, length in [(b"t", 0), (b"y", SIDE), (b"x", SIDE)])
    start = b"CDF\1" + struct.pack(">3i", count, 10, 3) + dimensions + struct.pack(">4i", 0, 0, 11, 1)
    start += name(b"v") + struct.pack(">8i", 3, 0, 1, 2, 0, 0, 1, SIDE * SIDE)
    return start + struct.pack(">i", len(start) + 4)


@workload
def mapped(b: Bench) -> None:
    """Each file is a tar's member, so that both contenders read the same pages."""
    count, plane = b.scaled(2048), np.random.default_rng(0).bytes(SIDE * SIDE)

    def measure(title: str, header: bytes, inside: str) -> None:
        tar, member = b.dir / "volume.tar", tarfile.TarInfo("volume")
        member.size = len(header) + count * len(plane)
        with tar.open("wb") as file:
            file.writelines([member.tobuf(tarfile.GNU_FORMAT), header, *[plane] * count, bytes(-member.size % 512 + 1024)])
        row = Row(f"`data.raw` of 512 MiB of {title}", count * len(plane) / 1e6, "MB/s", {"a tar member": 0.8})
        b.compare(
            [tar],
            {
                "arrayfs": lambda t: t.read(row, [t.arrayfs(f"{tar}.d/files/volume") / inside]),
                "a tar member": lambda t: t.read(row, [t.arrayfs(tar) / "files/volume"], skip=len(header)),
            },
        )

    measure("NIfTI", _nifti_header(count), "data.raw")
    measure("NetCDF bytes", _netcdf_header(count), "v/data.raw")


@workload
def eer_fractions(b: Bench) -> None:
    count, movie = FRACTION * b.scaled(4), b.dir / "movie.eer"
    row = Row("128 EER frames of 4096 x 4096, summed by `bin/32,1,1/`", count, "frames/s", {"tifffile": 1.5})

    def mounted(t: Trial) -> None:
        fractions = t.arrayfs(movie) / f"bin/{FRACTION},1,1/as/uint8/data.raw"
        t.read(row, [fractions])

    with script_peer("clients", "eerdata.py", movie, str(count)) as tifffile:
        b.compare([movie], {"arrayfs": mounted, "tifffile": partial(tifffile, row, FRACTION)})
