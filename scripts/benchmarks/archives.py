"""Members of plain tars, and a lone npy file."""

import os
import random
import shutil
import subprocess
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from harness import Bench, Contender, Row, Trial, workload

MIB = 1 << 20
Mounter = Callable[[Trial], Path]


def write_tar(path: Path, members: Iterable[tuple[str, bytes]]) -> Path:
    with path.open("wb") as tar:
        for name, content in members:
            tar.write(tar_header(name, len(content)) + content + bytes(-len(content) % 512))
        tar.write(bytes(1024))
    return path


def write_long_tar(path: Path, size: int) -> Path:
    """A tar of one member, long.bin, of whole MiB."""
    with path.open("wb") as tar:
        tar.write(tar_header("long.bin", size))
        tar.writelines(_noise(size))
        tar.write(bytes(1024))
    return path


def tar_header(name: str, size: int) -> bytes:
    """A ustar header. tarfile takes minutes for ten million, and is needed only for sizes past 11 octal digits."""
    if size >= 8**11:
        info = tarfile.TarInfo(name)
        info.size = size
        return info.tobuf(tarfile.GNU_FORMAT)
    before = name.encode().ljust(100, b"\0") + b"0000644\0" + 2 * b"0000000\0" + b"%011o\0%011o\0" % (size, 1_700_000_000)
    after = b"0" + bytes(100) + b"ustar\x0000"
    byte_sum = (zlib.adler32(before + b" " * 8 + after) & 0xFFFF) - 1
    return (before + b"%06o\0 " % byte_sum + after).ljust(512, b"\0")


def _noise(size: int) -> Iterator[bytes]:
    rng = np.random.default_rng(0)
    return (rng.bytes(MIB) for _ in range(size // MIB))


def _mounters(tar: Path, extracted: Path | None) -> dict[str, Mounter]:
    """Each way to see a tar's members, as far as it is installed."""
    ways: dict[str, Mounter] = {"arrayfs": lambda t: t.arrayfs(tar) / "files", "ratarmount": lambda t: t.ratarmount(tar)}
    if extracted:
        extracted.mkdir()
        subprocess.run(["tar", "-xf", tar, "-C", extracted], check=True)
        ways["extracted"] = lambda _: extracted
    if extracted and _found("squashfuse_ll") and _found("mksquashfs"):
        image = tar.with_suffix(".sqfs")
        subprocess.run(
            ["mksquashfs", extracted, image, "-noI", "-noD", "-noF", "-no-duplicates", "-quiet", "-no-progress"], check=True
        )
        ways["squashfuse_ll"] = lambda t: t.serve("squashfuse_ll", "-f", image)
    if _found("fuse-archive"):
        ways["fuse-archive"] = lambda t: t.serve("fuse-archive", "-f", tar)
    return ways


def _found(program: str) -> bool:
    if not shutil.which(program):
        print(f"{program} is not on PATH, and is left out", file=sys.stderr)
    return bool(shutil.which(program))


def _listed(root: Path, names: Iterable[str]) -> list[str]:
    """Lists the directory first, as a loader does that looks for its files."""
    os.listdir(root)
    return [f"{root}/{name}" for name in names]


@workload
def small_files(b: Bench) -> None:
    count = b.scaled(30_000)
    rng = np.random.default_rng(0)
    names = [f"{i:08d}.bin" for i in range(count)]
    tar = write_tar(b.dir / "small.tar", ((name, rng.bytes(int(rng.integers(24 << 10, 40 << 10)))) for name in names))
    ways = _mounters(tar, None if b.alone else b.dir / "extracted")
    sources = [*b.dir.iterdir()]
    shuffled = random.Random(0).sample(names, count)
    ordered = Row(
        "30,000 files of 32 KiB, in order, 1 thread", count, "files/s", {"ratarmount": 10}, cold_targets={"extracted": 1}
    )
    first = Row("the same files at random, 4 threads", count, "files/s", {"ratarmount": 5, "squashfuse_ll": 4})
    second = Row("the same, second pass", count, "files/s", {"ratarmount": 12, "extracted": 0.8})

    def in_order(mount: Mounter, t: Trial) -> None:
        t.read(ordered, _listed(mount(t), names))

    def at_random(mount: Mounter, t: Trial) -> None:
        paths = _listed(mount(t), shuffled)
        t.read(first, paths, threads=4)
        t.read(second, paths, threads=4)

    for passes in in_order, at_random:
        b.compare(sources, {name: partial(passes, mount) for name, mount in ways.items()})


@workload
def few_files(b: Bench) -> None:
    """archivemount reads a tar from its start for each file, so it gets a small one."""
    count = b.scaled(1000)
    names = [f"{i:08d}.bin" for i in range(count)]
    rng = np.random.default_rng(0)
    tar = write_tar(b.dir / "few.tar", ((name, rng.bytes(32 << 10)) for name in names))
    row = Row("1,000 files of 32 KiB, in order", count, "files/s")
    ways: dict[str, Mounter] = {"arrayfs": lambda t: t.arrayfs(tar) / "files"}
    if _found("archivemount"):
        ways["archivemount"] = lambda t: t.serve("archivemount", "-f", "-o", "readonly", tar)
    b.compare(
        [tar], {name: partial(lambda mount, t: t.read(row, _listed(mount(t), names)), mount) for name, mount in ways.items()}
    )


@workload
def long_member(b: Bench) -> None:
    size = b.scaled(2048) * MIB
    tar = write_long_tar(b.dir / "long.tar", size)
    row = Row("one 2 GiB member", size / 1e6, "MB/s", {"ratarmount": 3})
    ways = _mounters(tar, None)
    b.compare(
        [tar], {name: partial(lambda mount, t: t.read(row, [mount(t) / "long.bin"]), mount) for name, mount in ways.items()}
    )


@contextmanager
def _read_only_copy(path: Path) -> Iterator[tuple[Path, Path]]:
    """Gives a copy of a file on an ext4 image that is mounted read-only, and the image. It needs root."""
    image, point = path.with_suffix(".ext4"), path.with_name("read-only")
    point.mkdir()
    os.link(path, point / path.name)
    size = f"{path.stat().st_size * 11 // 10 // MIB + 64}M"
    subprocess.run(["mkfs.ext4", "-q", "-b", "4096", "-d", point, image, size], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["mount", "-o", "loop,ro", image, point], check=True)
    try:
        yield point / path.name, image
    finally:
        subprocess.run(["umount", "--lazy", point], check=True)


@workload
def lone_npy(b: Bench) -> None:
    """The server reads a file that may change, as it does a tar's member. The kernel itself reads one that cannot."""
    count = b.scaled(2048)
    path = b.dir / "lone.npy"
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<u2", "fortran_order": False, "shape": (count, 512, 1024)})
        file.writelines(_noise(count * MIB))

    def compare(row: Row, npy: Path, *beneath: Path) -> None:
        b.compare(
            [npy, *beneath],
            {"arrayfs": lambda t: t.read(row, [t.arrayfs(npy) / "data.npy"]), "the file itself": lambda t: t.read(row, [npy])},
        )

    compare(Row("a lone 2 GiB npy, through the server", count * MIB / 1e6, "MB/s"), path)
    if os.geteuid() != 0 or not Path("/dev/loop-control").exists() or not _found("mkfs.ext4"):
        print("passthrough is left out: it needs root, a loop device and mkfs.ext4", file=sys.stderr)
        return
    passed = Row("the same on a read-only file system, by passthrough", count * MIB / 1e6, "MB/s", {"the file itself": 0.8})
    with _read_only_copy(path) as (copy, image):
        compare(passed, copy, image)


@workload
def many_members(b: Bench) -> None:
    count = b.scaled(1_000_000)
    tar = write_tar(b.dir / "many.tar", ((f"{i // 1000:05d}/{i:08d}.txt", b"%d" % i) for i in range(count)))
    first = Row("first mount of a tar of 1,000,000 members", targets={"ratarmount": 10})
    again = Row("mounting it again", max_seconds=0.2)
    walk = Row("`find -ls` over those", count, "files/s", {"ratarmount": 10}, max_megabytes=200)

    def index(mount: Mounter, t: Trial) -> None:
        t.forget_indexes()
        with t.timed(first):
            mount(t)

    def find(mount: Mounter, t: Trial) -> None:
        with t.timed(again):
            root = mount(t)
        with t.timed(walk):
            listing = subprocess.run(
                ["find", ".", "-ls"], cwd=root, check=True, stdout=subprocess.PIPE if t.checking else subprocess.DEVNULL
            )
        t.saw(walk, (b" ".join(line.split()[6::4]) for line in (listing.stdout or b"").splitlines() if line.endswith(b".txt")))

    for work in index, find:
        b.compare([tar], {name: partial(work, mount) for name, mount in _mounters(tar, None).items()})


class _Samples:
    """A map-style dataset over a mount's samples/."""

    def __init__(self, root: Path, count: int) -> None:
        self.root, self.count = str(root), count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, i: int) -> tuple[bytes, bytes]:
        with (
            open(f"{self.root}/{i:08d}/sample.jpg", "rb", buffering=0) as image,
            open(f"{self.root}/{i:08d}/sample.cls", "rb", buffering=0) as label,
        ):
            return image.read(), label.read()


@workload
def data_loader(b: Bench) -> None:
    import webdataset
    from torch.utils.data import DataLoader

    rng = np.random.default_rng(0)
    per_shard = b.scaled(3000)
    count = 10 * per_shard

    def fields(shard: int) -> Iterator[tuple[str, bytes]]:
        for i in range(shard * per_shard, (shard + 1) * per_shard):
            yield f"{i:08d}.cls", b"%d" % (i % 1000)
            yield f"{i:08d}.jpg", rng.bytes(int(rng.integers(24 << 10, 40 << 10)))

    shards = [write_tar(b.dir / f"shard-{shard}.tar", fields(shard)) for shard in range(10)]
    row = Row("a PyTorch DataLoader, 2 workers: shuffled, against webdataset in order", count, "samples/s", {"webdataset": 1})

    def drain(t: Trial, loader: Iterable[list[tuple[bytes, bytes]]]) -> None:
        digest = 0
        with t.timed(row):
            for batch in loader:
                digest += sum(zlib.crc32(image + label) for image, label in batch) if t.checking else 0
        t.digests[row] = digest

    def mounted(t: Trial) -> None:
        drain(t, DataLoader(_Samples(t.arrayfs(*shards) / "samples", count), 64, shuffle=True, num_workers=2, collate_fn=list))

    def streamed(t: Trial) -> None:
        samples = webdataset.WebDataset([str(shard) for shard in shards], shardshuffle=False).to_tuple("jpg", "cls")
        drain(t, DataLoader(samples, 64, num_workers=2, collate_fn=list))

    contenders: dict[str, Contender] = {"arrayfs": mounted, "webdataset": streamed}
    b.compare(shards, contenders)
