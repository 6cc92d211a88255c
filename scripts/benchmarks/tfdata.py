"""Writes and reads a shard of images with TensorFlow, as harness.script_peer describes.

tfdata.py SHARD COUNT

SHARD.tar gets the same images.
"""

import io
import sys
import tarfile
import time
import zlib

import numpy as np
import tensorflow as tf

FEATURES = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}


def write(shard: str, count: int) -> None:
    rng = np.random.default_rng(0)
    noise = (rng.integers(0, 256, (rng.integers(150, 260), 200, 3), "u1") for _ in range(64))
    images = [tf.io.encode_jpeg(pixels, quality=85).numpy() for pixels in noise]
    with tf.io.TFRecordWriter(shard) as writer, tarfile.open(f"{shard}.tar", "w") as tar:
        for i in range(count):
            image, member = images[i % len(images)], tarfile.TarInfo(f"{i:08d}.jpg")
            member.size = len(image)
            tar.addfile(member, io.BytesIO(image))
            example = tf.train.Example()
            example.features.feature["image"].bytes_list.value.append(image)
            example.features.feature["label"].int64_list.value.append(i % 1000)
            writer.write(example.SerializeToString())


def read(shard: str, batch: int, check: bool) -> None:
    records = tf.data.TFRecordDataset(shard)
    if batch:
        images = records.batch(batch).map(lambda some: tf.io.parse_example(some, FEATURES)["image"])
    else:
        images = records.map(lambda one: tf.io.parse_single_example(one, FEATURES)["image"])
    digest, cpu, start = 0, time.process_time(), time.perf_counter()
    for item in images.prefetch(tf.data.AUTOTUNE).as_numpy_iterator():
        if check:
            digest += sum(map(zlib.crc32, item if batch else [item]))
    print(time.perf_counter() - start, time.process_time() - cpu, digest, flush=True)


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]))
    print("written", flush=True)
    for line in sys.stdin:
        size, checking = map(int, line.split())
        read(sys.argv[1], size, bool(checking))
