"""The fields inside samples: video, depth maps, the images of records, and tensors."""

import io
import json
import subprocess
import tarfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from archives import MIB, write_long_tar, write_tar
from harness import Bench, Row, Trial, script_peer, workload
from PIL import Image

NPY_HEADER = 128
LOOP = 60
"""A clip repeats this many frames, which start with a key frame."""


def _write_clip(path: Path, size: str, loops: int) -> Path:
    """H.264 with B-frames, of a moving pattern under a camera's noise."""
    once = path.with_suffix(".once.mp4")
    pattern = ["-f", "lavfi", "-i", f"testsrc2=s={size}:r=30,noise=alls=6:allf=t", "-frames:v", str(LOOP)]
    subprocess.run(["ffmpeg", "-v", "error", *pattern, "-c:v", "libx264", "-preset", "veryfast", once], check=True)
    subprocess.run(["ffmpeg", "-v", "error", "-stream_loop", str(loops - 1), "-i", once, "-c", "copy", path], check=True)
    return path


def _compare_frames(b: Bench, row: Row, clips: Sequence[Path], frames: int, frame_size: int) -> None:
    """Both sides are timed from before they first look at a clip."""

    def mounted(t: Trial) -> None:
        root = t.arrayfs(clips[0].parent)
        t.read(row, (f"{root}/{clip.name}.d/frames/raw/{i:08d}.raw" for clip in clips for i in range(frames)))

    def piped(t: Trial) -> None:
        frame, digest = bytearray(frame_size), 0
        with t.timed(row):
            for clip in clips:
                raw = ["-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
                with subprocess.Popen(["ffmpeg", "-nostdin", "-v", "error", "-i", clip, *raw], stdout=subprocess.PIPE) as ffmpeg:
                    assert isinstance(ffmpeg.stdout, io.BufferedReader)
                    while ffmpeg.stdout.readinto(frame):
                        digest += zlib.crc32(frame) if t.checking else 0
        t.digests[row] = digest

    b.compare(clips, {"arrayfs": mounted, "ffmpeg": piped})


@workload
def video(b: Bench) -> None:
    (b.dir / "clips").mkdir()
    frames = b.scaled(10) * LOOP
    clip = _write_clip(b.dir / "clips/long.mp4", "1280x720", frames // LOOP)
    row = Row("600 frames of 720p H.264 as RGB, in order", frames, "frames/s", {"ffmpeg": 0.7})
    _compare_frames(b, row, [clip], frames, 1280 * 720 * 3)


@workload
def short_clips(b: Bench) -> None:
    (b.dir / "clips").mkdir()
    content = _write_clip(b.dir / "short.mp4", "320x240", 2).read_bytes()
    clips = [b.dir / f"clips/{i}.mp4" for i in range(b.scaled(16))]
    for clip in clips:
        clip.write_bytes(content)
    title = "16 clips of 120 frames of 320 x 240, in order"
    row = Row(title, len(clips) * 2 * LOOP, "frames/s", {"ffmpeg": 0.8}, max_megabytes=150 * MIB / 1e6)
    _compare_frames(b, row, clips, 2 * LOOP, 320 * 240 * 3)


def _depth_maps() -> Iterator[bytes]:
    """Slanted planes in millimetres, with a sensor's noise and holes."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:480, :640]
    for _ in range(16):
        planes = rng.integers(800, 4000, (4, 4))[y // 120, x // 160] + 2 * y + x * rng.random()
        holes = (rng.random((60, 80)) < 0.05)[y // 8, x // 8]
        file = io.BytesIO()
        Image.fromarray(np.where(holes, 0, planes + rng.normal(0, 3, planes.shape)).astype("u2")).save(file, "PNG")
        yield file.getvalue()


@workload
def depth(b: Bench) -> None:
    count, maps = b.scaled(500), list(_depth_maps())
    tar = write_tar(b.dir / "depth.tar", ((f"{i:08d}.depth.png", maps[i % len(maps)]) for i in range(count)))
    row = Row("500 16-bit depth PNGs of 640 x 480 in a tar, as float32", count, "images/s", {"tarfile and Pillow": 1})

    def mounted(t: Trial) -> None:
        root = t.arrayfs(tar) / "samples"
        t.read(row, (f"{root}/{i:08d}/sample.depth.png.d/div/1000/data.npy" for i in range(count)), skip=NPY_HEADER)

    def in_python(t: Trial) -> None:
        digest = 0
        with t.timed(row), tarfile.open(tar) as archive:
            for member in archive:
                file = archive.extractfile(member)
                assert file
                metres = np.divide(np.asarray(Image.open(io.BytesIO(file.read()))), 1000, dtype=np.float32)
                digest += zlib.crc32(metres.data) if t.checking else 0
        t.digests[row] = digest

    b.compare([tar], {"arrayfs": mounted, "tarfile and Pillow": in_python})


@workload
def record_images(b: Bench) -> None:
    count, shard, tar = b.scaled(20_000), b.dir / "images.tfrecord", b.dir / "images.tfrecord.tar"
    row = Row("20,000 JPEG files of 30 KiB from a TFRecord shard, in order", count, "images/s", {"tf.data": 1, "a tar": 0.5})

    def mounted(t: Trial) -> None:
        root = t.arrayfs(shard) / "samples"
        t.read(row, (f"{root}/{i:08d}/image.jpg" for i in range(count)))

    def from_tar(t: Trial) -> None:
        root = t.arrayfs(tar) / "files"
        t.read(row, (f"{root}/{i:08d}.jpg" for i in range(count)))

    with script_peer("peers", "tfdata.py", shard, str(count)) as tf_data:
        peers = {"tf.data": partial(tf_data, row, 0), "tf.data in batches": partial(tf_data, row, 256)}
        b.compare([shard, tar], {"arrayfs": mounted, "a tar": from_tar, **peers})


def _write_safetensors(path: Path, size: int, content: Iterable[bytes]) -> Path:
    tensors = {"weight": {"dtype": "F32", "shape": [size // MIB, MIB // 4], "data_offsets": [0, size]}}
    header = json.dumps(tensors).encode().ljust(128)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines(content)
    return path


@workload
def tensor(b: Bench) -> None:
    size = b.scaled(1024) * MIB
    tar = write_long_tar(b.dir / "long.tar", size)
    with tar.open("rb") as member:
        member.seek(512)
        model = _write_safetensors(b.dir / "model.safetensors", size, (member.read(MIB) for _ in range(size // MIB)))
    row = Row("a 1 GiB safetensors tensor as npy", size / 1e6, "MB/s", {"a tar member": 1})
    b.compare(
        [tar, model],
        {
            "arrayfs": lambda t: t.read(row, [t.arrayfs(model) / "weight/data.npy"], skip=NPY_HEADER),
            "a tar member": lambda t: t.read(row, [t.arrayfs(tar) / "files/long.bin"]),
        },
    )
