"""Writes and streams a Parquet file of images with Hugging Face's datasets, as harness.script_peer describes.

hfdata.py SHARD COUNT
"""

import io
import sys
import time
import zlib

import numpy as np
from PIL import Image

import datasets

FEATURES = datasets.Features({"image": datasets.Image(decode=False), "label": datasets.ClassLabel(num_classes=1000)})


def write(shard: str, count: int) -> None:
    """In row groups of 100, as on the Hub. Bytes after each picture's end keep Parquet's dictionary from merging equal ones."""
    rng, images = np.random.default_rng(0), []
    for _ in range(64):
        file = io.BytesIO()
        Image.fromarray(rng.integers(0, 256, (rng.integers(150, 260), 200, 3), "u1")).save(file, "JPEG", quality=85)
        images.append(file.getvalue())
    columns = {
        "image": [{"bytes": images[i % len(images)] + b"%d" % i, "path": f"{i}.jpg"} for i in range(count)],
        "label": [i % 1000 for i in range(count)],
    }
    datasets.Dataset.from_dict(columns, FEATURES).to_parquet(shard, batch_size=100)


def read(shard: str, batch: int, check: bool) -> None:
    rows = datasets.IterableDataset.from_parquet(shard, features=FEATURES)
    digest, cpu, start = 0, time.process_time(), time.perf_counter()
    for item in rows.iter(batch) if batch else rows:
        if check:
            digest += sum(zlib.crc32(image["bytes"]) for image in (item["image"] if batch else [item["image"]]))
    print(time.perf_counter() - start, time.process_time() - cpu, digest, flush=True)


if __name__ == "__main__":
    datasets.disable_progress_bars()
    write(sys.argv[1], int(sys.argv[2]))
    print("written", flush=True)
    for line in sys.stdin:
        size, checking = map(int, line.split())
        read(sys.argv[1], size, bool(checking))
