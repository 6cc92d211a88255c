"""Datasets that are converted as they are read, through each/ and rows/, beside scripts that convert them."""

import io
import subprocess
import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from harness import US, Bench, Row, Trial, python_of, workload
from numpy.typing import NDArray
from PIL import Image

SPEECH = "each/flac/mono/rate/16000/pcm16/data.wav/flat"
RATE, CLIP_SECONDS, DIFFERENT_CLIPS = 44_100, 5, 10
WAV_BYTES = 2 * 16_000 * CLIP_SECONDS
SIDE = 128

# soundfile is in the clients' environment. Given a tar, this waits for a line, converts every member and prints its CPU seconds.
SOUNDFILE = """
import io, sys, tarfile, time, numpy as np, soundfile
from scipy.signal import resample_poly
print(flush=True)
for _ in sys.stdin:
    start = time.process_time()
    with tarfile.open(sys.argv[1]) as tar:
        for member in tar:
            a, rate = soundfile.read(io.BytesIO(tar.extractfile(member).read()), dtype="float32")
            mono = resample_poly((a[:, 0] + a[:, 1]) / 2, 16000, rate)
            soundfile.write(io.BytesIO(), np.rint(mono * 32768).clip(-32768, 32767).astype("i2"), 16000, format="WAV")
    print(time.process_time() - start, flush=True)
"""


def _write_clips(folder: Path) -> list[Path]:
    """Stereo FLAC files of tones in noise, which compress to about half, as speech does."""
    rng, times = np.random.default_rng(0), np.arange(CLIP_SECONDS * RATE)[:, None] / RATE
    clips = [folder / f"clip{i}.flac" for i in range(DIFFERENT_CLIPS)]
    for clip in clips:
        sound = 8000 * np.sin(2 * np.pi * rng.uniform(100, 900, 2) * times) + rng.normal(0, 50, (len(times), 2))
        command = ["ffmpeg", "-v", "error", "-f", "s16le", "-ar", str(RATE), "-ac", "2", "-i", "-", str(clip)]
        subprocess.run(command, input=sound.astype("<i2").tobytes(), check=True)
    return clips


def _write_corpus(path: Path, clips: list[Path], count: int) -> Path:
    with tarfile.open(path, "w") as tar:
        for i in range(count):
            tar.add(clips[i % len(clips)], f"{i:06d}.flac")
    return path


def _read_speech(row: Row, corpus: Path, count: int, flags: list[str], t: Trial) -> None:
    flat = t.arrayfs(*flags, corpus) / SPEECH
    t.read(row, [flat / f"{i:06d}.wav" for i in range(count)])


@workload
def speech(b: Bench) -> None:
    """The resamplers differ in the last bit, so the bytes are not compared here. The tests compare them."""
    count, clips = b.scaled(500), _write_clips(b.dir)
    corpus = _write_corpus(b.dir / "speech.tar", clips, count)
    row = Row("500 FLAC clips of 5 s as 16 kHz mono WAV, in order", count, "clips/s", {"soundfile": 2, "ffmpeg": 5})

    def in_process(t: Trial) -> None:
        assert peer.stdout
        with t.timed(row) as sample:
            print(file=peer.stdin, flush=True)
            cpu = peer.stdout.readline()
        sample.cpu = float(cpu)

    def one_by_one(t: Trial) -> None:
        """Each run costs the same, so only the clips that differ are timed."""
        with t.timed(row) as sample:
            for clip in clips:
                command = ["ffmpeg", "-nostdin", "-v", "error", "-i", str(clip), "-ac", "1", "-ar", "16000", "-f", "wav", "-"]
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        sample.seconds, sample.cpu = sample.seconds * count / len(clips), sample.cpu * count / len(clips)

    command = [str(python_of("clients")), "-c", SOUNDFILE, str(corpus)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        assert peer.stdout
        peer.stdout.readline()
        b.compare([], {US: partial(_read_speech, row, corpus, count, []), "soundfile": in_process, "ffmpeg": one_by_one})


@workload
def past_the_cache(b: Bench) -> None:
    budget = 16 << 20
    count = b.scaled(10 * budget // WAV_BYTES)
    corpus = _write_corpus(b.dir / "speech.tar", _write_clips(b.dir), count)
    title = "FLAC as WAV through each/, ten times a cache of 16 MiB"
    row = Row(title, count, "clips/s", {"a cache of 2 GiB": 0.75}, max_megabytes=budget / 1e6 + 64)
    read = partial(_read_speech, row, corpus, count)
    b.compare([], {US: partial(read, ["--cache-size", str(budget)]), "a cache of 2 GiB": partial(read, ["--cache-size", "2G"])})


@workload
def rows_as_shards(b: Bench) -> None:
    count, per_chunk, path = b.scaled(4000), 8, b.dir / "pictures.h5"
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:SIDE, :SIDE, :3][:2]
    waves = 128 + 100 * np.sin(rng.random((per_chunk, 1, 1, 3)) * (y + x) / 9) + rng.normal(0, 2, (per_chunk, SIDE, SIDE, 3))
    with h5py.File(path, "w") as file:
        file["labels"] = np.arange(count) % 10
        shape = (max(count, per_chunk), SIDE, SIDE, 3)
        images = file.create_dataset("images", shape, "u1", chunks=(per_chunk, SIDE, SIDE, 3), compression="gzip")
        images[:per_chunk] = waves.astype("u1")
        for start in range(per_chunk, count, per_chunk):  # Compressing takes longer than all the rest.
            images.id.write_direct_chunk((start, 0, 0, 0), images.id.read_direct_chunk((0, 0, 0, 0))[1])
    row = Row("gzip HDF5, 4,000 pictures of 128 x 128 x 3, as shards of PNG", count, "pictures/s", {"h5py and Pillow": 3})

    def pixels(shards: list[Path]) -> Iterator[NDArray[np.generic]]:
        for shard in shards:
            with tarfile.open(shard) as tar:
                for member in tar:
                    if member.name.endswith(".png") and (content := tar.extractfile(member)):
                        yield np.asarray(Image.open(content))

    def mounted(t: Trial) -> None:
        folder = t.arrayfs(path) / "rows/each/images/data.png/tar"
        shards = [folder / f"{i:08d}.tar" for i in range(-(-count // 1000))]
        t.read(row, shards)
        t.saw(row, pixels(shards))

    def in_process(t: Trial) -> None:
        with t.timed(row), h5py.File(path) as file:
            for start in range(0, count, per_chunk):
                for image in file["images"][start : start + per_chunk]:
                    Image.fromarray(image).save(io.BytesIO(), "PNG", compress_level=0)
        if t.checking:
            with h5py.File(path) as file:
                t.saw(row, file["images"])

    b.compare([path], {US: mounted, "h5py and Pillow": in_process})
