"""Samples as a training job reads them: shuffled shards, flat folders and subsets."""

import http.client
import json
import os
import random
import subprocess
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from archives import write_tar
from harness import Bench, Fact, Row, Trial, anonymous_megabytes, script_peer, workload
from streams import KIB, distant_bucket, write_shards


def _write_samples(b: Bench, each: int, labelled: bool) -> list[Path]:
    """Ten shards of pictures of about 32 KiB."""
    rng = np.random.default_rng(0)

    def members(shard: int) -> Iterator[tuple[str, bytes]]:
        for i in range(shard * each, (shard + 1) * each):
            if labelled:
                yield f"{i:08d}.cls", b"%d" % (i % 1000)
            yield f"{i:08d}.jpg", rng.bytes(int(rng.integers(24 * KIB, 40 * KIB)))

    return [write_tar(b.dir / f"shard-{shard}.tar", members(shard)) for shard in range(10)]


def _shards_of(view: Path) -> list[Path]:
    return sorted((view / "tar").iterdir())


def _pictures_in(shards: Iterable[Path]) -> Iterator[bytes]:
    for shard in shards:
        with tarfile.open(shard) as tar:
            yield from (file.read() for member in tar if member.name.endswith(".jpg") and (file := tar.extractfile(member)))


def _read_shards(t: Trial, row: Row, shards: Sequence[Path]) -> None:
    """The time includes measuring each shard, which a listing does not do."""
    t.read(row, shards)
    t.saw(row, _pictures_in(shards))


@workload
def shuffled_shards(b: Bench) -> None:
    each = b.scaled(2000)
    shards, extracted = _write_samples(b, each, labelled=False), b.dir / "extracted"
    extracted.mkdir()
    for shard in [] if b.alone else shards:
        subprocess.run(["tar", "-xf", shard, "-C", extracted], check=True)
    files = [extracted / f"{i:08d}.jpg" for i in random.Random(0).sample(range(10 * each), 10 * each)]
    title = "20,000 samples of 32 KiB through `shuffle/7/tar/`, 1 thread"
    row = Row(title, 10 * each, "samples/s", {"extracted": 1}, cold_targets={"extracted": 2})
    b.compare(
        [*shards, extracted],
        {
            "arrayfs": lambda t: _read_shards(t, row, _shards_of(t.arrayfs(*shards) / "shuffle/7")),
            "extracted": lambda t: t.read(row, files),
        },
    )


@workload
def shuffled_webdataset(b: Bench) -> None:
    import webdataset
    from torch.utils.data import DataLoader

    each = b.scaled(1000)
    shards = _write_samples(b, each, labelled=True)
    row = Row("a DataLoader with webdataset over `shuffle/7/tar/`, 2 workers", 10 * each, "samples/s", {"the real shards": 0.9})

    def drain(t: Trial, tars: Iterable[Path]) -> None:
        samples = webdataset.WebDataset([str(tar) for tar in tars], shardshuffle=False).to_tuple("jpg", "cls")
        digest = 0
        with t.timed(row):
            for batch in DataLoader(samples, 64, num_workers=2, collate_fn=list):
                digest += sum(zlib.crc32(image + label) for image, label in batch) if t.checking else 0
        t.digests[row] = digest

    b.compare(
        shards,
        {
            "arrayfs": lambda t: drain(t, sorted((t.arrayfs(*shards) / f"shuffle/7/tar/{each}").iterdir())),
            "the real shards": lambda t: drain(t, shards),
        },
    )


@workload
def tfrecord(b: Bench) -> None:
    count, shard = b.scaled(20_000), b.dir / "images.tfrecord"
    as_tar = Row(
        "20,000 JPEG files of 30 KiB from a TFRecord shard, through `tar/`", count, "images/s", {"tf.data in batches": 1.5}
    )
    as_files = Row("the same through `flat/`, in order", count, "images/s", {"a tar's files/": 0.7})
    as_samples = Row("the same through `samples/`, in order", count, "images/s", {"a tar's files/": 0.5})
    tar, pictures_tar = b.dir / "images.tar", b.dir / "pictures.tar"

    def through_tar(t: Trial) -> None:
        _read_shards(t, as_tar, _shards_of(t.arrayfs(shard) / "select/jpg=image,cls=label"))

    def listed(source: Path, folder: str, t: Trial) -> None:
        """The listing is timed too, since it parses each record."""
        root = t.arrayfs(source) / folder
        with t.timed(as_files) as listing:
            names = os.listdir(root)
        t.read(as_files, [root / name for name in names])
        t.samples[as_files].seconds += listing.seconds
        t.samples[as_files].cpu += listing.cpu

    def by_number(t: Trial) -> None:
        root = t.arrayfs(shard) / "samples"
        t.read(as_samples, (f"{root}/{i:08d}/image.jpg" for i in range(count)))

    def pictures(t: Trial) -> None:
        """As small_files reads a tar: after a listing that is not timed."""
        root = t.arrayfs(pictures_tar) / "files"
        t.read(as_samples, [root / name for name in os.listdir(root)])

    with script_peer("peers", "tfdata.py", shard, str(count)) as tf_data:
        b.compare([shard], {"arrayfs": through_tar, "tf.data in batches": partial(tf_data, as_tar, 256)})
    for path, view in (tar, "data.tar"), (pictures_tar, "select/jpg=image/data.tar"):
        with path.open("wb") as copy:
            subprocess.run([b.arrayfs, "cat", shard, "--path", view], stdout=copy, check=True)
    b.compare([shard, tar], {"arrayfs": partial(listed, shard, "flat"), "a tar's files/": partial(listed, tar, "files")})
    b.compare([shard, pictures_tar], {"arrayfs": by_number, "a tar's files/": pictures})


@workload
def parquet(b: Bench) -> None:
    count, shard = b.scaled(10_000), b.dir / "images.parquet"
    title = "10,000 JPEG files of 30 KiB from Parquet, through `tar/`, in order"
    row = Row(title, count, "images/s", {"datasets": 1.5, "datasets in batches": 1.5})

    def through_tar(t: Trial) -> None:
        _read_shards(t, row, _shards_of(t.arrayfs(shard) / "select/jpg=image.bytes,cls=label"))

    with script_peer("clients", "hfdata.py", shard, str(count)) as datasets:
        peers = {"datasets": partial(datasets, row, 0), "datasets in batches": partial(datasets, row, 256)}
        b.compare([shard], {"arrayfs": through_tar, **peers})


@workload
def shuffled_from_afar(b: Bench) -> None:
    """Half the samples are read, so that the bytes around each are mostly of no use."""
    wanted, size = b.scaled(2000), 100 * KIB
    rng = np.random.default_rng(0)
    tar = write_tar(b.dir / "far.tar", ((f"{i:08d}.jpg", rng.bytes(size)) for i in range(2 * wanted)))
    indexes, view = b.dir / "indexes", f"shuffle/7/slice/:{wanted}"
    subprocess.run([b.arrayfs, "index", tar, "--index-dir", indexes], check=True, stdout=subprocess.DEVNULL)
    column = subprocess.check_output([b.arrayfs, "cat", tar, "--index-dir", indexes, "--path", f"{view}/columns/__index__.jsonl"])
    starts = [int(index) * (512 + size) + 512 for index in column.split()]
    with tar.open("rb") as file:
        digest = sum(zlib.crc32(os.pread(file.fileno(), size, start)) for start in starts)
    row = Row("2,000 samples of 100 KiB, shuffled, from S3 behind 30 ms", wanted, "samples/s", {"one request at a time": 25})
    fetched = []

    with distant_bucket(b, tar) as proxy:

        def mounted(t: Trial) -> None:
            t.cleanup.callback(t.forget_indexes)  # and with them the disk cache
            remote = ["--no-sign-request", "--endpoint-url", f"http://{proxy.greeting[0]}", f"s3://public/{tar.name}"]
            shards = _shards_of(t.arrayfs("--index-dir", indexes, *remote) / view)
            proxy.ask()
            t.read(row, shards)
            fetched.append(proxy.ask()[1])
            t.saw(row, _pictures_in(shards))

        def one_by_one(t: Trial) -> None:
            """All would take a minute, so the time is that of the first 40, scaled."""
            server, some = http.client.HTTPConnection(proxy.greeting[0]), starts[:40]
            t.cleanup.callback(server.close)
            with t.timed(row) as sample:
                for start in some:
                    server.request("GET", f"/public/{tar.name}", headers={"Range": f"bytes={start}-{start + size - 1}"})
                    if len(server.getresponse().read()) != size:
                        raise RuntimeError("the server sent another range")
            sample.seconds, sample.cpu = sample.seconds * wanted / len(some), sample.cpu * wanted / len(some)
            t.digests[row] = digest

        b.compare([], {"arrayfs": mounted, "one request at a time": one_by_one})
    b.facts.append(
        Fact("fetched but unused in a shuffled read from S3", 100 * (1 - wanted * size / max(fetched)), "% of the bytes", 25)
    )


@workload
def million_labels(b: Bench) -> None:
    count = b.scaled(1_000_000)
    tar = write_tar(b.dir / "labels.tar", ((f"{i:08d}.cls", b"%d" % (i % 1000)) for i in range(count)))
    chosen = random.Random(0).sample(range(count), count // 100)
    where = Row("`where/cls=3` on 1,000,000 samples", count, "samples/s")
    by = Row("`by/cls` on those", count, "samples/s")
    lookups = Row("then 10,000 of its files at random", len(chosen), "files/s", {"files/": 1})
    kept = []

    def filtered(t: Trial) -> None:
        root = t.arrayfs(tar)
        with t.timed(where):
            found = json.loads((root / "where/cls=3/info.json").read_text())["samples"]
        if found != len(range(3, count, 1000)):
            raise RuntimeError(f"where/ has {found} samples")

    def grouped(t: Trial) -> None:
        root = t.arrayfs(tar)
        with t.timed(by):
            os.listdir(root / "by/cls")
        t.read(lookups, [f"{root}/by/cls/{i % 1000:03d}/{i:08d}.cls" for i in chosen])

    def plain(t: Trial) -> None:
        root = t.arrayfs(tar)
        t.read(lookups, [f"{root}/files/{i:08d}.cls" for i in chosen])

    def memory(t: Trial) -> None:
        """A collector that runs all the time leaves little but what is kept."""
        root = t.serve(b.arrayfs, "mount", "-f", tar, env={"GOGC": "10"})
        server = json.loads(subprocess.check_output([b.arrayfs, "status", "--json", root]))[0]["pid"]
        before = anonymous_megabytes(server)
        os.listdir(root / "by/cls")
        kept.append(anonymous_megabytes(server) - before)

    b.compare([tar], {"arrayfs": filtered})
    b.compare([], {"arrayfs": grouped, "files/": plain})
    b.once(memory)
    b.facts.append(Fact("memory of `by/cls` on 1,000,000 samples", 1e6 * kept[0] / count, "bytes a sample", 16))


@workload
def views_of_many_shards(b: Bench) -> None:
    shards, each = b.scaled(10_000), 100
    folder, indexes = b.dir / "shards", b.dir / "indexes"
    write_shards(folder, shards, each)
    sources = ["--index-dir", os.fspath(indexes), f"{folder}/*.tar.zst"]
    subprocess.run([b.arrayfs, "index", *sources], check=True, stdout=subprocess.DEVNULL)
    row = Row("opening `shuffle/7/slice/3::8/` on 10,000 indexed shards, and its first sample", max_seconds=0.1)

    def opened(t: Trial) -> None:
        view = t.arrayfs(*sources) / "shuffle/7/slice/3::8"
        with t.timed(row):
            found = json.loads((view / "info.json").read_text())["samples"], (view / "samples/00000000/sample.cls").read_text()
        if found != (len(range(3, shards * each, 8)), "7"):
            raise RuntimeError(f"the view has {found}")

    b.compare([folder, indexes], {"arrayfs": opened})
