"""LMDB values and a solid 7z archive."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from archives import write_tar
from harness import Bench, Row, Trial, workload

# Debian's python3-lmdb is for its own Python.
WRITE_LMDB = """
import lmdb, sys, tarfile
with lmdb.open(sys.argv[2], subdir=False, lock=False, sync=False, map_size=1 << 40) as env, env.begin(write=True) as txn:
    with tarfile.open(sys.argv[1]) as tar:
        for member in tar:
            txn.put(member.name.encode(), tar.extractfile(member).read(), append=True)
"""


def _has_lmdb(python: str) -> bool:
    return subprocess.run([python, "-c", "import lmdb"], capture_output=True, check=False).returncode == 0


@workload
def lmdb_values(b: Bench) -> None:
    count = b.scaled(10_000)
    rng = np.random.default_rng(0)
    names = [f"{i:08d}.bin" for i in range(count)]
    tar, database = write_tar(b.dir / "values.tar", ((name, rng.bytes(32 << 10)) for name in names)), b.dir / "values.lmdb"
    python = sys.executable if _has_lmdb(sys.executable) else "/usr/bin/python3"
    subprocess.run([python, "-c", WRITE_LMDB, tar, database], check=True)
    row = Row("10,000 LMDB values of 32 KiB, in order", count, "files/s", {"a tar member": 0.8})

    def read(source: Path, t: Trial) -> None:
        files = t.arrayfs(source) / "files"
        t.read(row, [files / name for name in names])

    b.compare([tar, database], {"arrayfs": partial(read, database), "a tar member": partial(read, tar)})


@workload
def solid_7z(b: Bench) -> None:
    count, size = b.scaled(400), 64 << 10
    rng = np.random.default_rng(0)
    words = np.array([rng.bytes(4).hex().encode()[: rng.integers(2, 9)] + b" " for _ in range(20_000)])
    files = {f"{i:08d}.txt": b"".join(words[rng.zipf(1.2, size // 3) % len(words)])[:size] for i in range(count)}
    plain, archive = b.dir / "plain", b.dir / "solid.7z"
    plain.mkdir()
    for name, content in files.items():
        (plain / name).write_bytes(content)
    subprocess.run(["7zz", "a", "-bso0", "-bsp0", "-mx3", "-md=16m", "-ms=on", archive, "."], cwd=plain, check=True)
    amount = sum(map(len, files.values())) / 1e6
    row = Row("a solid 7z, 400 files of 64 KiB, in order", amount, "MB/s", {"7zz x": 0.7, "ratarmount": 1})

    def read(root: Path, t: Trial) -> None:
        t.read(row, [root / name for name in files])

    def extract(t: Trial) -> None:
        out = b.dir / "extracted"
        with t.timed(row):
            subprocess.run(["7zz", "x", "-bso0", "-bsp0", f"-o{out}", archive], check=True)
        t.saw(row, ((out / name).read_bytes() for name in files))
        shutil.rmtree(out)

    b.compare(
        [archive],
        {
            "arrayfs": lambda t: read(t.arrayfs(archive) / "files", t),
            "7zz x": extract,
            "ratarmount": lambda t: read(t.ratarmount(archive), t),
        },
    )
