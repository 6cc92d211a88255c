"""A compressed tar, a tar and an array on S3, and very many shards."""

import os
import random
import struct
import subprocess
import tarfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import zarr
from archives import tar_header, write_tar
from chunked import BLOSC_LZ4, CHUNKS, FRAME_BYTES, SIDE, counts, frame_count
from harness import Argument, Bench, Fact, Row, Trial, script_peer, workload
from numcodecs import Zstd

KIB = 1 << 10


def _texts(count: int, size: int) -> list[bytes]:
    """Words with Zipf's frequencies, which gzip packs about as it does prose."""
    rng = random.Random(0)
    words = [bytes(rng.choices(b"eeeetttaaooiinnsshrdlcumwfgypbvk", k=rng.randint(2, 10))) for _ in range(20_000)]
    weights = np.cumsum(1 / np.arange(1, len(words) + 1)).tolist()
    return [b" ".join(rng.choices(words, cum_weights=weights, k=size // 3))[:size] for _ in range(count)]


def _write_tar_gz(path: Path, names: list[str], size: int) -> int:
    """Writes one gzip member, and returns its unpacked size. To be quick, it repeats a few deflated texts."""

    def deflated(content: bytes) -> tuple[bytes, bytes]:
        packer = zlib.compressobj(wbits=-15)
        return content, packer.compress(content) + packer.flush(zlib.Z_SYNC_FLUSH)

    texts = [deflated(text) for text in _texts(251, size)]
    crc = length = 0
    with path.open("wb") as file:
        file.write(b"\x1f\x8b\x08\0\0\0\0\0\0\3")
        for i, name in enumerate(names):
            for content, packed in deflated(tar_header(name, size)), texts[i % len(texts)]:
                crc, length = zlib.crc32(content, crc), length + len(content)
                file.write(packed)
        end = bytes(1024)
        file.write(zlib.compress(end, wbits=-15) + struct.pack("<II", zlib.crc32(end, crc), (length + len(end)) % 2**32))
    return length + len(end)


def _size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@workload
def tar_gz(b: Bench) -> None:
    names = [f"{i:08d}.txt" for i in range(b.scaled(32 * KIB))]
    archive = b.dir / "text.tar.gz"
    unpacked = _write_tar_gz(archive, names, 32 * KIB)
    chosen = random.Random(0).sample(names, min(300, len(names) // 50))
    first = Row("first mount of a 1 GiB tar.gz", targets={"ratarmount": 1})
    members = Row("random 32 KiB members of it, 1 thread", len(chosen), "files/s", {"ratarmount": 2})
    index_sizes = []

    def mount(t: Trial, ours: bool) -> Path:
        return t.arrayfs(archive) / "files" if ours else t.ratarmount(archive)

    def index(t: Trial, ours: bool) -> None:
        t.forget_indexes()
        with t.timed(first):
            mount(t, ours)
        if ours:
            index_sizes.append(_size_of(t.cache))

    def at_random(t: Trial, ours: bool) -> None:
        root = mount(t, ours)
        t.read(members, [root / name for name in chosen])

    b.compare([archive], {"arrayfs": lambda t: index(t, True), "ratarmount": lambda t: index(t, False)})
    b.compare([archive], {"arrayfs": lambda t: at_random(t, True), "ratarmount": lambda t: at_random(t, False)})
    b.facts.append(Fact("index of a 1 GiB tar.gz", 100 * max(index_sizes) / unpacked, "% of the unpacked size", 2))


class Dialogue:
    """A process that answers in lines, and ends with its input."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout
        self.greeting = self.output.readline().split()

    def ask(self) -> list[int]:
        print(file=self.input, flush=True)
        return [int(word) for word in self.output.readline().split()]


@contextmanager
def talking_to(*command: Argument) -> Iterator[Dialogue]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Dialogue(process)


@contextmanager
def distant_bucket(b: Bench, source: Path) -> Iterator[Dialogue]:
    """Moves a file or a folder to s3://public/, and gives its server, which answers after 30 ms."""
    public = b.dir / "buckets/public"
    public.mkdir(parents=True)
    source.rename(public / source.name)
    with talking_to(b.reader.with_name("delay"), "-by=30ms", f"-dir={public.parent}") as server:
        yield server


def _curl(*args: Argument) -> None:
    subprocess.run(["curl", "--silent", "--show-error", "--fail", "--noproxy", "*", *args], check=True)


@workload
def tar_on_s3(b: Bench) -> None:
    count, size = b.scaled(8 * KIB), 128 * KIB
    rng = np.random.default_rng(0)
    tar = write_tar(b.dir / "far.tar", ((f"{i:08d}.jpg", rng.bytes(size)) for i in range(count)))
    indexes = b.dir / "indexes"
    subprocess.run([b.arrayfs, "index", tar, "--index-dir", indexes], check=True, stdout=subprocess.DEVNULL)
    row = Row("a 1 GiB tar on S3 behind 30 ms, samples of 128 KiB in order", count * size / 1e6, "MB/s", {"downloading it": 0.8})
    traffic = []

    with distant_bucket(b, tar) as server:
        endpoint = f"http://{server.greeting[0]}"

        def samples(t: Trial) -> list[Path]:
            t.cleanup.callback(t.forget_indexes)  # and with them the disk cache
            root = t.arrayfs("--no-sign-request", "--endpoint-url", endpoint, "--index-dir", indexes, f"s3://public/{tar.name}")
            return [root / f"samples/{i:08d}/sample.jpg" for i in range(count)]

        def download(t: Trial) -> None:
            t.cleanup.callback(tar.unlink)
            with t.timed(row):
                _curl("--output", tar, f"{endpoint}/public/{tar.name}")
            with tarfile.open(tar) as saved:
                t.saw(row, (file.read() for file in map(saved.extractfile, saved) if file))

        def one_by_one(t: Trial) -> None:
            first, *others = random.Random(0).sample(samples(t), 2 + count // 400)
            first.read_bytes()  # This one also compares some headers with the index.
            for path in others:
                server.ask()
                path.read_bytes()
                time.sleep(0.1)  # for what may have been fetched ahead
                traffic.append(server.ask())

        b.compare([], {"arrayfs": lambda t: t.read(row, samples(t)), "downloading it": download})
        b.once(one_by_one)
    requests, fetched = np.max(traffic, axis=0).tolist()
    b.facts.append(Fact("most requests for a random sample of a tar on S3, after the first", requests, "requests", 1))
    b.facts.append(Fact("most fetched for such a sample", fetched / KIB, "KiB", KIB))


@workload
def zarr_on_s3(b: Bench) -> None:
    frames, store = frame_count(b), b.dir / "far.zarr"
    array = zarr.create_array(store, shape=(frames, SIDE, SIDE), chunks=CHUNKS, dtype="uint16", **BLOSC_LZ4)
    for rows, values in counts(frames):
        array[rows] = values
    title = "Zarr v2 blosc-lz4 on S3 behind 30 ms, 1024 x 512 x 512 uint16, whole"
    row = Row(title, frames * FRAME_BYTES / 1e6, "MB/s", {"zarr-python": 1.3})

    with distant_bucket(b, store) as server:
        endpoint = f"http://{server.greeting[0]}"

        def mounted(t: Trial) -> None:
            t.cleanup.callback(t.forget_indexes)  # and with them the disk cache
            t.read(row, [t.arrayfs("--no-sign-request", "--endpoint-url", endpoint, f"s3://public/{store.name}") / "data.raw"])

        with script_peer("clients", "zarrdata.py", store, f"{endpoint}/public/{store.name}") as zarr_python:
            b.compare([], {"arrayfs": mounted, "zarr-python": partial(zarr_python, row, 0)})


def write_shards(folder: Path, shards: int, samples: int) -> None:
    """Each sample is one small file. The shards are compressed, as 10,000,000 plain members take 10 GB."""
    plain = b"".join(tar_header(f"000000_{i:04d}.cls", 1) + b"7".ljust(512, b"\0") for i in range(samples))
    blocks = np.frombuffer(plain + bytes(1024), np.uint8).reshape(-1, 1024).copy()
    members = blocks[:samples]
    members[:, 148:156] = ord(" ")
    sums = members[:, 6:512].sum(axis=1)
    folder.mkdir()
    for shard in range(shards):
        prefix = b"%06d" % shard
        members[:, :6] = list(prefix)
        members[:, 148:154] = ord("0") + ((sums + sum(prefix)).astype(np.int64)[:, None] >> np.arange(15, -1, -3) & 7)
        (folder / f"{shard:06d}.tar.zst").write_bytes(Zstd(1).encode(blocks))


@workload
def many_shards(b: Bench) -> None:
    shards, each = b.scaled(10_000), 1000
    folder, indexes = b.dir / "shards", b.dir / "indexes"
    write_shards(folder, shards, each)
    sources = ["--index-dir", os.fspath(indexes), f"{folder}/*.tar.zst"]
    few_descriptors: list[Argument] = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", b.arrayfs]
    subprocess.run([*few_descriptors, "index", *sources], check=True, stdout=subprocess.DEVNULL)
    row = Row("mounting 10,000 indexed shards of 10,000,000 samples, under `ulimit -n 256`", max_seconds=2, max_megabytes=300)

    def mount(t: Trial) -> None:
        with t.timed(row):
            last = t.serve(*few_descriptors, "mount", "-f", *sources) / f"samples/{shards * each - 1:08d}"
            found = (last / "key.txt").read_text(), (last / "sample.cls").read_text()
        if found != (f"{shards - 1:06d}_{each - 1:04d}\n", "7"):
            raise RuntimeError(f"the last sample is {found}")

    b.compare([folder, indexes], {"arrayfs": mount})
