"""Checks the plain files and views of arrays against NumPy, SciPy, soundfile, Pillow and Python's csv.

    python plain_files.py SOURCES MOUNT CASE

MOUNT shows the folder SOURCES, into which each test writes what it needs.
"""

import csv
import errno
import io
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import ArrayLike, DTypeLike, NDArray
from PIL import Image
from scipy.signal import resample_poly

SOURCES, MOUNT = map(Path, sys.argv[1:3])
RANDOM = np.random.default_rng(0)
NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
TRACK = np.dtype([("frame", ">u2"), ("box", "f4", (2, 2)), ("at", [("x", "i1"), ("y", "f8")]), ("a/b", "?")], align=True)


def fresh(extension: str) -> Path:
    return SOURCES / f"{len(os.listdir(SOURCES))}.{extension}"


def opened(source: Path, suffix: str = ".d") -> Path:
    return MOUNT / (source.name + suffix)


def shown(a: ArrayLike) -> Path:
    np.save(source := fresh("npy"), a)
    return opened(source)


def load(view: Path) -> NDArray[Any]:
    return np.asarray(np.load(view / "data.npy"))


def any_bits(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    return RANDOM.integers(0, 256, (*shape[:-1], shape[-1] * np.dtype(dtype).itemsize), "u1").view(dtype)


def tracks(count: int) -> NDArray[Any]:
    a = np.zeros(count, TRACK)
    a["frame"], a["box"], a["a/b"] = np.arange(count), RANDOM.normal(size=(count, 2, 2)), np.arange(count) % 2
    a["at"]["x"], a["at"]["y"] = -7, RANDOM.normal(size=count)
    return a


def hard_numbers(dtype: str) -> NDArray[Any]:
    """Random bits after the type's extremes, or every value of a type that has few."""
    if np.dtype(dtype).itemsize == 2:
        return np.arange(1 << 16, dtype="u2").view(dtype).reshape(-1, 8)
    a = any_bits((5000, 8), dtype)
    if a.dtype.kind == "f":
        f = np.finfo(dtype)
        a[0] = f.max, f.min, -f.smallest_subnormal, np.inf, -np.inf, np.nan, -0.0, 0
        a[1, 0] = np.uint32(0x15AE43FD).view("f4")  # Its shortest text rounds wrongly through float64.
        a[2:12] = (10.0 ** np.arange(-44, 36)).reshape(10, 8)
        a[12:22] = np.nextafter(a[2:12], a.dtype.type(0))
    else:
        a[0, :2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    return a


def picture(kind: str, shade: int) -> bytes:
    Image.new("RGB", (8, 8), (shade, 0, 9)).save(out := io.BytesIO(), kind)
    return out.getvalue()


def contents(folder: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def same(got: ArrayLike, want: ArrayLike) -> None:
    assert_array_equal(got, want, strict=True)


class Views(unittest.TestCase):
    def test_fields(self) -> None:
        a = tracks(12).reshape(3, 4)
        view = shown(a)
        same(load(view / "field/frame"), a["frame"].astype("<u2"))
        same(load(view / "slice/::-1,1:/field/box"), a[::-1, 1:]["box"])
        same(load(view / "field/at/field/y"), a["at"]["y"])
        same(load(view / "field/a~2Fb"), a["a/b"])

    def test_view_sees_the_bytes_of_data_raw(self) -> None:
        a = any_bits((3, 8), "u2")
        same(load(shown(a.astype(">u2")) / "view/uint32"), a.view("u4"))
        same(load(shown(a) / "as/>u2/view/uint8"), a.astype(">u2").view("u1"))
        same(load(shown(a) / "view/>i4"), a.view(">i4").astype("<i4"))

    def test_any_file_is_bytes(self) -> None:
        a = any_bits((5, 4), "i4")
        a.tofile(source := fresh("bin"))
        (link := fresh("bin")).symlink_to(source.name)
        for file in source, link:
            same(load(opened(file, ".bytes") / "view/int32/reshape/-1,4"), a)
        (folder := fresh("folder")).mkdir()
        self.assertFalse(opened(folder, ".bytes").exists())

    def test_mono_and_pcm16(self) -> None:
        for channels, subtype in enumerate(("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"), 1):
            soundfile.write(source := fresh("wav"), RANDOM.uniform(-1.2, 1.2, (999, channels)), 8000, subtype)
            a = soundfile.read(source, always_2d=True)[0]
            assert_allclose(load(opened(source) / "mono"), a.mean(1, keepdims=True).astype("f4"), 0, 1e-7, strict=True)
            same(load(opened(source) / "pcm16"), np.rint(a * 32768).clip(-32768, 32767).astype("i2"))

    def test_rate_is_resample_poly(self) -> None:
        cases = (
            (44100, 16000, 150_001),
            (8000, 48000, 20_000),
            (44100, 44101, 500),
            (48000, 3, 99_000),
            (8000, 8000, 9),
            (3, 2, 1),
        )
        for stored, rate, count in cases:
            soundfile.write(source := fresh("wav"), RANDOM.uniform((-1, 0.9), 1, (count, 2)), stored, "PCM_16")
            want, view = resample_poly(soundfile.read(source)[0], rate, stored).astype("f4"), opened(source) / f"rate/{rate}"
            assert_allclose(load(view / "slice/-1"), want[-1], 0, 1e-5)
            assert_allclose(load(view), want, 0, 1e-5, strict=True)
            self.assertEqual(soundfile.info(view / "pcm16/data.wav").samplerate, rate)


class Text(unittest.TestCase):
    def test_numbers_read_back_in_their_type(self) -> None:
        for dtype in NUMBERS:
            a = hard_numbers(dtype)
            view = shown(a)
            for got in np.loadtxt(view / "data.txt", dtype), np.loadtxt(view / "data.csv", dtype, delimiter=","):
                same(got, a)
                same(np.signbit(got[a == 0]), np.signbit(a[a == 0]))
            self.assertEqual(len({len(line) for line in (view / "data.txt").read_bytes().splitlines()}), 1)

    def test_float32_has_the_digits_of_printf(self) -> None:
        a = hard_numbers("f4").ravel()
        a = a[np.isfinite(a)]
        self.assertEqual((shown(a) / "data.txt").read_text().splitlines(), [f"{x:15.8e}" for x in a.tolist()])

    def test_structured_items(self) -> None:
        a = tracks(5)
        view = shown(a)
        same(np.loadtxt(view / "data.txt", TRACK), a)
        same(np.loadtxt(view / "data.csv", TRACK, delimiter=",", skiprows=1), a)
        header = (view / "data.csv").read_text().splitlines()[0]
        self.assertEqual(header, "frame,box.0.0,box.0.1,box.1.0,box.1.1,at.x,at.y,a/b")
        want = {"frame": 1, "box": a["box"][1].tolist(), "at": {"x": -7, "y": a["at"]["y"][1]}, "a/b": True}
        self.assertEqual(json.loads((view / "data.json").read_bytes())[1], want)

    def test_csv_quotes_as_python_does(self) -> None:
        for rows in [["", 'a "b"', " ü"], ["x,y", "two\nlines", "1-2"]], [[""], ["a"]]:
            csv.writer(want := io.StringIO(), lineterminator="\n").writerows(rows)
            self.assertEqual((shown(rows) / "data.csv").read_text("utf-8"), want.getvalue())
        self.assertEqual((shown(["=1", "+1", "-1", "@a"]) / "data.csv").read_text(), "~3D1\n~2B1\n~2D1\n~40a\n")

    def test_text_is_an_item_a_line(self) -> None:
        view = shown([["é", ""], ["a b", "c"]])
        self.assertEqual((view / "data.txt").read_text("utf-8"), "é\n\na b\nc\n")
        self.assertEqual(contents(view / "frames/txt")["00000001.txt"], b"a b\nc\n")
        with self.assertRaises(OSError) as failure:
            (shown(["two\nlines"]) / "data.txt").read_bytes()
        self.assertEqual(failure.exception.errno, errno.EIO)

    def test_json_is_tolist(self) -> None:
        for shape in (), (0,), (1,), (3, 0, 2), (2, 1, 3), (70, 50, 9):
            a = RANDOM.normal(size=shape).astype("f4")
            self.assertEqual((shown(a) / "data.json").read_text(), json.dumps(a.tolist(), separators=(",", ":")) + "\n")


class Pictures(unittest.TestCase):
    def test_jpeg_is_as_good_as_pillows(self) -> None:
        a = np.cumsum(RANDOM.integers(0, 4, (40, 21, 35, 3)), 2).astype("u1")
        for frames in a, a[..., 0]:
            files = sorted((shown(frames) / "frames/jpg/named/f9").iterdir(), key=lambda file: int(file.stem[1:]))
            self.assertEqual([file.name for file in files], [f"f{i}.jpg" for i in range(9, 49)])
            for file, want in zip(files, frames, strict=True):
                Image.fromarray(want).save(out := io.BytesIO(), "JPEG", quality=95)
                got, peer = Image.open(file), Image.open(out)
                for number, table in vars(peer)["quantization"].items():
                    self.assertEqual(vars(got)["quantization"][number], table)
                loss, usual = (np.abs(np.asarray(image, "i2") - want).mean() for image in (got, peer))
                self.assertLess(loss, 1.1 * usual + 0.1)

    def test_items_lose_their_padding(self) -> None:
        want = {"00000000.jpg": picture("JPEG", 10), "00000001.png": picture("PNG", 200)}
        blobs = list(want.values())
        with h5py.File(source := fresh("h5"), "w") as file:
            file["strings"] = np.array(blobs, "S2000")
            file.create_dataset("rows", data=np.array(blobs, "S2000").view("u1").reshape(2, -1), compression="gzip")
            ragged = file.create_dataset("ragged", (4,), h5py.vlen_dtype("u1"), chunks=(3,))
            for i, blob in enumerate([*blobs, b"\1\0"]):
                ragged[i] = np.frombuffer(blob, "u1")
        for name in "strings", "rows":
            self.assertEqual(contents(opened(source) / name / "items"), want)
        self.assertEqual(contents(opened(source) / "ragged/items"), want | {"00000002.bin": b"\1\0", "00000003.txt": b""})
        assert_allclose(load(opened(source) / "rows/items.d"), [np.asarray(Image.open(io.BytesIO(b))) for b in blobs], 0, 3)


class Video(unittest.TestCase):
    def test_times_and_sound(self) -> None:
        soundfile.write(sound := fresh("wav"), samples := any_bits((4000, 2), "i2"), 8000)
        for extension, audio in ("mkv", "flac"), ("mp4", None), ("ts", "mp2"), ("avi", "pcm_s16le"):
            track = ["-i", str(sound), "-c:a", audio, "-ar", "32000" if audio == "mp2" else "8000"] if audio else []
            make = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=64x48:25:0.5", *track, "-c:v", "mpeg4"]
            subprocess.run([*make, "-bf", "0" if extension == "avi" else "2", clip := fresh(extension)], check=True)
            probe = "ffprobe -v error -select_streams v -show_entries frame=best_effort_timestamp_time -of json"
            frames = json.loads(subprocess.check_output([*probe.split(), clip]))["frames"]
            want = [float(frame["best_effort_timestamp_time"]) for frame in frames]
            assert_allclose(np.load(opened(clip) / "times.npy"), want, 0, 1e-6, err_msg=extension)
            self.assertEqual((opened(clip) / "audio").exists(), audio is not None)
            if audio in ("flac", "pcm_s16le"):
                same(load(opened(clip) / "audio/pcm16"), samples)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
