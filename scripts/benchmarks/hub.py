"""Parquet shards on a stand-in for the Hugging Face Hub, with 30 ms before the Hub and before its CDN."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import Bench, Fact, Row, Trial, workload
from streams import Dialogue, talking_to

ROWS, ROW_SIZE, DISTINCT = 100, 12_000, 8


@dataclass
class Dataset:
    """A split named train, whose shards repeat a few files."""

    shards: int
    values: list[bytes]
    hub: Dialogue
    cdn: Dialogue
    endpoint: str

    def mount(self, b: Bench, t: Trial) -> Path:
        t.cleanup.callback(t.forget_indexes)  # and with them the disk cache
        env = {"HF_ENDPOINT": self.endpoint, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
        return t.serve(b.arrayfs, "mount", "-f", "hf://datasets/org/name", env=env)

    def path(self, root: Path, sample: int) -> Path:
        return root / f"train/samples/{sample:08d}/data.bin"

    def check(self, root: Path, sample: int) -> None:
        if self.path(root, sample).read_bytes() != self.values[sample % len(self.values)]:
            raise RuntimeError(f"sample {sample} has other bytes than were written")


@contextmanager
def published(b: Bench, shards: int) -> Iterator[Dataset]:
    rng, folder = np.random.default_rng(0), b.dir / "repository"
    values = [rng.bytes(ROW_SIZE) for _ in range(DISTINCT * ROWS)]
    (folder / "data").mkdir(parents=True)
    (folder / "README.md").write_text("---\nconfigs:\n- config_name: default\n  data_files: data/train-*\n---\n")
    paths = [folder / f"data/train-{i:05d}-of-{shards:05d}.parquet" for i in range(shards)]
    for i, path in enumerate(paths):
        if i < DISTINCT:
            table = pa.table({"data": values[i * ROWS : (i + 1) * ROWS], "label": range(ROWS)})
            pq.write_table(table, path, row_group_size=10, write_statistics=["label"])
        else:
            os.link(paths[i % DISTINCT], path)
    with talking_to(b.reader.with_name("hubserver"), f"-folder={folder}") as hub:
        delay = b.reader.with_name("delay"), "-by=30ms", f"-server={hub.greeting[0]}"
        with talking_to(*delay) as front, talking_to(*delay) as cdn:
            print(f"http://{cdn.greeting[0]}", file=hub.input, flush=True)
            yield Dataset(shards, values, hub, cdn, f"http://{front.greeting[0]}")


@workload
def mounting(b: Bench) -> None:
    row = Row("mounting a Hub dataset of 1,000 Parquet shards behind 30 ms, and reading one sample", max_seconds=3)
    traffic = []

    with published(b, b.scaled(1000)) as dataset:

        def mount(t: Trial) -> None:
            with t.timed(row):
                dataset.check(dataset.mount(b, t), dataset.shards * ROWS - 1)
            traffic.append(dataset.hub.ask() + dataset.cdn.ask())

        b.compare([], {"arrayfs": mount})
    calls, _, _, fetched = np.max(traffic, axis=0).tolist()
    b.facts.append(Fact("Hub API calls to mount 1,000 Parquet shards", calls, "requests"))
    b.facts.append(Fact("fetched per shard by that mount", fetched / dataset.shards / 1024, "KiB"))


@workload
def random_samples(b: Bench) -> None:
    count, resolves = b.scaled(1000), []
    row = Row("1,000 random samples from 100 such shards, 16 at a time", count, "samples/s")

    with published(b, b.scaled(100)) as dataset:
        chosen = random.Random(0).sample(range(dataset.shards * ROWS), count)

        def read(t: Trial) -> None:
            root = dataset.mount(b, t)
            t.read(row, [dataset.path(root, sample) for sample in chosen], threads=16)
            for sample in chosen:
                dataset.check(root, sample)
            resolves.append(dataset.hub.ask()[1])

        b.compare([], {"arrayfs": read})
    b.facts.append(Fact("Hub resolves for a mount and 1,000 random samples", max(resolves) / dataset.shards, "a shard", 2))
