"""Checks rows/, each/ and every recipe of the README and docs/recipes.md on real mounts, against the reference libraries.

python bridges.py [CLASS...]        with arrayfs on PATH
"""

import csv
import errno
import io
import itertools
import json
import os
import re
import shlex
import struct
import subprocess
import tarfile
import tempfile
import unittest
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import google_crc32c
import h5py
import mrcfile
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy.signal import resample_poly

ROOT = Path(__file__).resolve().parents[3]
Files = dict[str, bytes]
rng = np.random.default_rng(0)

IMAGES, LABELS = rng.integers(0, 256, (12, 6, 8, 3), "u1"), rng.permutation(12) % 3
ACTIONS = rng.normal(size=(12, 7)).astype("f4")
SOUNDS = [(rng.integers(-9000, 9000, (2000 + i, 1 + i % 2), "i2"), rate) for i, rate in enumerate([44_100, 8000, 48_000])]


def written(write: Callable[[io.BytesIO], object]) -> bytes:
    write(out := io.BytesIO())
    return out.getvalue()


def picture(a: NDArray[Any], kind: str) -> bytes:
    return written(lambda out: Image.fromarray(a).save(out, kind))


def flac(a: NDArray[Any], rate: int) -> bytes:
    return written(lambda out: soundfile.write(out, a, rate, format="FLAC"))


def npy(a: ArrayLike) -> bytes:
    return written(lambda out: np.save(out, a))


JPEGS, FLACS = [picture(a, "JPEG") for a in IMAGES], [flac(*sound) for sound in SOUNDS]


def write_tar(name: str, members: Mapping[str, bytes], private: str = "") -> str:
    with tarfile.open(name, "w") as tar:
        for path, data in members.items():
            header = tarfile.TarInfo(path)
            header.size, header.mode = len(data), 0o600 if path == private else 0o644
            tar.addfile(header, io.BytesIO(data))
    return name


def write_digits() -> str:
    with h5py.File("digits.h5", "w") as file:
        file.create_dataset("images", data=IMAGES, chunks=(5, 6, 8, 3), compression="gzip")
        file["labels"] = LABELS
    return "digits.h5"


def write_episode() -> str:
    with h5py.File("episode.h5", "w") as file:
        file["action"] = ACTIONS
        file["images/top"] = np.stack([np.frombuffer(jpeg.ljust(2000, b"\0"), "u1") for jpeg in JPEGS])
    return "episode.h5"


def write_parquet() -> str:
    rows = [{"audio": {"bytes": data, "path": f"{i}.flac"}, "text": f"word {i}"} for i, data in enumerate(FLACS)]
    pq.write_table(pa.Table.from_pylist(rows), "speech.parquet")
    return "speech.parquet"


def write_tfrecord(name: str, jpegs: list[bytes], labels: NDArray[Any]) -> None:
    """Writes Examples by TensorFlow's description of the format, since importing it would take longer than all these tests."""

    def field(number: int, data: bytes) -> bytes:  # The length is a varint of two bytes.
        return bytes([number << 3 | 2, len(data) & 127 | 128, len(data) >> 7]) + data

    def feature(key: bytes, kind: int, values: bytes) -> bytes:
        return field(1, field(1, key) + field(2, field(kind, field(1, values))))

    def checked(data: bytes) -> bytes:
        crc = google_crc32c.value(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    with open(name, "wb") as file:
        for jpeg, label in zip(jpegs, labels, strict=True):
            example = field(1, feature(b"image/encoded", 1, jpeg) + feature(b"label", 3, bytes([label])))
            file.write(checked(struct.pack("<Q", len(example))) + checked(example))


def write_clip() -> NDArray[Any]:
    """Writes clip.mp4, and returns its frames as ffmpeg decodes them."""
    Path("sound.flac").write_bytes(FLACS[0])
    ffmpeg = ["ffmpeg", "-nostdin", "-v", "error"]
    video = "-f lavfi -i gradients=size=64x48:rate=5:duration=1:seed=1 -i sound.flac -c:a alac -pix_fmt yuv420p clip.mp4"
    subprocess.run([*ffmpeg, *video.split()], check=True)
    shown = subprocess.check_output([*ffmpeg, "-i", "clip.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"])
    return np.frombuffer(shown, "u1").reshape(5, 48, 64, 3)


@contextmanager
def mounted(*args: str) -> Iterator[Path]:
    point = tempfile.mkdtemp(dir=".")
    subprocess.run(["arrayfs", "mount", "-q", "--log-file", "log", *args, point], check=True)
    try:
        yield Path(point)
    finally:
        subprocess.run(["arrayfs", "unmount", point], check=True)


def files(folder: Path) -> Files:
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def untar(path: Path) -> Files:
    with tarfile.open(path) as tar:
        return {member.name: content.read() for member in tar if (content := tar.extractfile(member))}


def names(folder: Path) -> list[str]:
    return sorted(os.listdir(folder))


def pixels(data: bytes) -> NDArray[Any]:
    return np.asarray(Image.open(io.BytesIO(data)))


def same(got: ArrayLike, want: ArrayLike) -> None:
    assert_array_equal(got, want, strict=True)


def check_speech(wav: bytes, sound: NDArray[Any], rate: int) -> None:
    got, got_rate = soundfile.read(io.BytesIO(wav), dtype="int16")
    assert got_rate == 16_000
    assert_allclose(got, np.rint(resample_poly(sound.mean(1), 16_000, rate)), atol=1)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def fails(self, path: Path, code: int) -> None:
        with self.assertRaises(OSError, msg=path) as caught:
            path.read_bytes()
        self.assertEqual(caught.exception.errno, code, path)


class Recipes(Case):
    """The checks are in the order of each page's table."""

    def recipes(self, page: str) -> Iterator[Path]:
        """Gives the path of each row in turn, while its source is mounted."""
        for mount, path in re.findall(r"\| `([^`]+)` \| `([^`]+)` \|$", (ROOT / page).read_text(), re.MULTILINE):
            with mounted(*shlex.split(mount)) as point:
                yield point / path

    def test_readme(self) -> None:
        members = {f"s{i:02d}.jpg": data for i, data in enumerate(JPEGS)}
        for shard, part in enumerate([slice(6), slice(6, None)]):
            write_tar(f"train-{shard}.tar", dict(list(members.items())[part]))
            images = [{"bytes": data} for data in JPEGS[part]]
            pq.write_table(pa.table({"image": images, "label": LABELS[part]}), f"train-{shard}.parquet")
            write_tfrecord(f"train-{shard}.tfrecord", JPEGS[part], LABELS[part])
        frames, matrix = rng.integers(0, 9999, (9, 4, 5), "u2"), rng.normal(size=(5, 4)).astype("f4")
        dark, gain = rng.uniform(1, 2, (2, 4, 5)).astype("f4")
        for name, a in {"dark": dark, "gain": gain, "matrix": matrix}.items():
            np.save(name, a)
        zarr.create_array("cube.zarr", data=frames, chunks=(4, 3, 3))
        with h5py.File("scan.h5", "w") as file:
            file.create_dataset("entry/data", data=frames, compression="gzip")
        mrcfile.write("movie.mrc", frames)
        write_tar("speech.tar", {f"s{i}.flac": data for i, data in enumerate(FLACS)})
        shown = write_clip()
        rows = self.recipes("README.md")
        self.addCleanup(list, rows)  # This unmounts.

        self.assertEqual(files(next(rows)), members)
        classes = next(rows)
        for label in range(3):
            found = [jpg.read_bytes() for jpg in sorted(classes.glob(f"{label}/*.jpg"))]
            self.assertEqual(found, list(itertools.compress(JPEGS, label == LABELS)))
        shard = untar(next(rows) / "00000000.tar")
        self.assertNotEqual(list(shard), sorted(shard, key=lambda name: name[:8]))
        self.assertEqual([shard[f"{i:08d}.jpg"] for i in range(12)], JPEGS)
        self.assertEqual([int(shard[f"{i:08d}.cls"]) for i in range(12)], list(LABELS))
        same(np.load(next(rows), mmap_mode="r")[:], frames[2:8].astype("f4"))
        same(np.stack([tifffile.imread(tif) for tif in sorted(next(rows).iterdir())]), frames)
        same(mrcfile.read(next(rows)), (frames - dark) * gain)
        decoded = np.stack([pixels(data) for data in files(next(rows)).values()])
        self.assertLess(np.abs(decoded.astype(int) - shown).mean(), 4)
        for wav, sound in zip(files(next(rows)).values(), SOUNDS, strict=True):
            check_speech(wav, *sound)
        same(np.loadtxt(next(rows), "f4"), matrix)
        self.assertIsNone(next(rows, None), "a row has no check")

    def test_recipes(self) -> None:
        matrix, frames = rng.normal(size=(5, 4)).astype("f4"), rng.integers(0, 9999, (3, 4, 5), "u2")
        poses = np.array([(i, rng.normal(size=3)) for i in range(4)], [("id", "i8"), ("pos", "f8", 3)])
        tokens = [rng.integers(0, 50_257, 100 + i) for i in range(11)]
        for name, a in {"frames": frames, "poses": poses, **{f"tokens-{i}": a for i, a in enumerate(tokens)}}.items():
            np.save(name, a)
        os.mkdir("scans")
        matrix.tofile("scans/000001.bin")
        write_clip()
        write_digits()
        write_episode()
        write_parquet()
        rows = self.recipes("docs/recipes.md")
        self.addCleanup(list, rows)  # This unmounts.

        same(np.loadtxt(next(rows)), poses["pos"])
        header, *lines = csv.reader(next(rows).read_text().splitlines())
        self.assertEqual(header, ["id", "pos.0", "pos.1", "pos.2"])
        same(np.array(lines, float), np.column_stack([poses["id"], poses["pos"]]))
        self.assertEqual(files(next(rows)), {f"img{i + 1:04d}.raw": a.astype(">f4").tobytes() for i, a in enumerate(frames)})
        check_speech(next(rows).read_bytes(), *SOUNDS[0])
        same(np.load(next(rows)), matrix)
        jpegs = {f"{i:08d}.jpg": data for i, data in enumerate(JPEGS)}
        self.assertEqual(files(next(rows)), jpegs)
        shard = untar(next(rows) / "00000000.tar")
        same(np.stack([np.load(io.BytesIO(shard.pop(f"{i:08d}.npy"))) for i in range(12)]), ACTIONS)
        self.assertEqual(shard, jpegs)
        classes = next(rows)
        for label in range(3):
            same(np.stack([pixels(png.read_bytes()) for png in sorted(classes.glob(f"{label}/*.png"))]), IMAGES[label == LABELS])
        shard = untar(next(rows) / "00000000.tar")
        same(np.stack([pixels(shard[f"{i:08d}.png"]) for i in range(12)]), IMAGES)
        self.assertEqual([int(shard[f"{i:08d}.cls"]) for i in range(12)], list(LABELS))
        shard = untar(next(rows) / "00000000.tar")
        for i, sound in enumerate(SOUNDS):
            check_speech(shard[f"{i:08d}.wav"], *sound)
            self.assertEqual(shard[f"{i:08d}.txt"], b"word %d" % i)
        self.assertEqual(next(rows).read_bytes(), np.concatenate(tokens).astype("<u2").tobytes())
        self.assertIsNone(next(rows, None), "a row has no check")


class Rows(Case):
    def test_fields_of_every_kind(self) -> None:
        blobs = [JPEGS[0], picture(IMAGES[1], "PNG"), b"\1\2\0", b""]
        table = np.array([(i, i / 2) for i in range(4)], [("id", "u2"), ("mass", "f8")])
        with h5py.File("a.h5", "w") as file:
            file["obs/big"], file["table"], file["tag"] = ACTIONS[:4].astype(">f8"), table, np.array([b"a", b"bc", b"a", b"d"])
            file["obs/up"] = file["/"]
            vlen = file.create_dataset("obs/vlen", (4,), h5py.vlen_dtype("u1"))
            for i, blob in enumerate(blobs):
                vlen[i] = np.frombuffer(blob, "u1")
        with mounted("a.h5") as mnt:
            flat = files(mnt / "rows/flat")
            self.assertEqual(len(flat), 16)
            self.assertEqual([flat["00000000.obs.vlen.jpg"], flat["00000001.obs.vlen.png"]], blobs[:2])
            for i in 2, 3:
                same(np.load(mnt / f"rows/samples/{i:08d}/obs.vlen.npy"), np.frombuffer(blobs[i], "u1"))
            same(np.load(mnt / "rows/columns/obs.big.npy"), ACTIONS[:4].astype("f8"))
            same(np.load(mnt / "rows/columns/table.npy"), table)
            self.assertEqual(names(mnt / "rows/by/tag"), ["a", "bc", "d"])
            self.assertEqual(names(mnt / "obs/rows/samples/00000000"), ["big.npy", "vlen.jpg"])
            self.assertEqual(json.loads((mnt / "rows/table.jsonl").read_text().splitlines()[0])["__url__"], "a.h5")

    def test_labels_in_a_column(self) -> None:
        np.savez("a.npz", images=IMAGES, labels=LABELS[:, None])
        with mounted("a.npz") as mnt:
            wanted = [f"{i:08d}.png" for i in np.flatnonzero(LABELS == 2)]
            self.assertEqual(names(mnt / "rows/each/images/data.png/select/png,labels/by/labels/2")[1::2], wanted)
            same(np.load(mnt / "rows/where/labels=2/columns/images.npy"), IMAGES[LABELS == 2])
            same(np.load(mnt / "rows/columns/labels.npy"), LABELS[:, None])

    def test_selected_strings_have_no_quotes(self) -> None:
        np.savez("a.npz", u=["cat", 'd"ög'], s=[b"a.jpg", b"\xe9"])
        with mounted("a.npz") as mnt:
            flat = mnt / "rows/select/txt=u,bin=s/flat"
            self.assertEqual((flat / "00000001.txt").read_bytes(), np.load("a.npz")["u"][1].encode())
            self.assertEqual((flat / "00000001.bin").read_bytes(), np.load("a.npz")["s"][1])

    def test_strings_of_any_length_are_labels(self) -> None:
        columns: dict[str, Any] = {"label": np.array(["cat", "dög", "cat"], object), "x": np.arange(3)}
        columns["classes"] = np.array(list("abcde"), object)
        np.savez("a.npz", **columns)
        with h5py.File("a.h5", "w") as file:
            file.update(columns)
        for source in "a.npz", "a.h5":
            with mounted(source) as mnt:
                self.assertEqual(names(mnt / "rows/by/label"), ["cat", "dög"])
                self.assertEqual((mnt / "rows/samples/00000001/label.txt").read_bytes(), "dög".encode())
                same(np.load(mnt / "rows/where/label=cat/columns/x.npy"), columns["x"][columns["label"] == "cat"])

    def test_what_is_left_out_is_named(self) -> None:
        with h5py.File("a.h5", "w") as file:
            file["a"], file["b"], file["x/y"], file["x.y"] = ACTIONS[:3], ACTIONS[:3], ACTIONS[:5], ACTIONS[:5]
            file["z"], file["version"], file["lost"] = ACTIONS[:5], 2, h5py.SoftLink("/nowhere")
            file["empty/one"], file["own/rows"] = 1, ACTIONS
        with mounted("a.h5") as mnt:
            self.assertNotIn("rows", names(mnt))
            info = json.loads((mnt / "rows/info.json").read_text())
            self.assertEqual((info["samples"], names(mnt / "rows/samples/00000004")), (5, ["x.y.npy", "z.npy"]))
            for name in "a", "b", "x.y", "version", "lost", "empty.one", "own.rows":
                self.assertTrue(any(f'leaves out "{name}"' in warning for warning in info["warnings"]), name)
            same(np.load(mnt / "own/rows/data.npy"), ACTIONS)
            self.fails(mnt / "empty/rows", errno.ENOENT)

    def test_a_row_keeps_its_attributes(self) -> None:
        with h5py.File("a.h5", "w") as file:
            file["depth"] = IMAGES
            file["depth"].attrs["scale_factor"] = 0.5
        with mounted("a.h5") as mnt:
            same(np.load(mnt / "rows/each/depth/scaled/data.npy/flat/00000007.npy"), IMAGES[7] * 0.5)


class Each(Case):
    def test_views_chain_in_any_order(self) -> None:
        steps = ["each/images/slice/::2/data.npy/each/npy/data.png", "where/labels!=1", "slice/::-1"]
        with mounted(write_digits()) as mnt:
            for chain in itertools.permutations(steps):
                view = mnt.joinpath("rows", *chain)
                members = untar(view / "data.tar")
                self.assertEqual(members, files(view / "flat"))
                same(
                    np.stack([pixels(data) for name, data in members.items() if name.endswith("png")]),
                    IMAGES[LABELS != 1][::-1, ::2],
                )
            raw = mnt / "rows/each/labels/data.raw/each/images/data.png/select/x=raw,png/shuffle/1/flat"
            self.assertEqual((raw / "00000003.x").read_bytes(), LABELS[3].tobytes())

    def test_it_replaces_the_field_of_a_record(self) -> None:
        with mounted(write_parquet()) as mnt:
            view = mnt / "each/audio.bytes/data.wav"
            sample = view / "samples/00000001"
            self.assertEqual((names(sample), names(sample / "audio")), (["audio", "sample.wav", "text.txt"], ["path.txt"]))
            self.assertEqual(
                names(view / "slice/:1/flat"), [f"00000000.{name}" for name in ("audio.path.txt", "text.txt", "wav")]
            )
            same(soundfile.read(sample / "sample.wav", dtype="int16")[0], SOUNDS[1][0])
            for gone in "samples/00000001/audio/bytes.flac", "flat/00000001.audio.bytes.flac":
                self.assertTrue((mnt / gone).exists())
                self.fails(view / gone, errno.ENOENT)
            self.assertEqual(json.loads((view / "table.jsonl").read_text().splitlines()[2])["text"], "word 2")

    def test_a_sample_fails_alone(self) -> None:
        members = {"a.txt": b"none", "b.npy": npy(IMAGES[0])[:20], "c.npy": npy(IMAGES[2]), "d.npy": npy(ACTIONS)}
        with mounted(write_tar("a.tar", members)) as mnt:
            flat = mnt / "each/npy/data.png/flat"
            self.assertEqual(names(flat), ["a.txt", "b.png", "c.png", "d.png"])
            same(pixels((flat / "c.png").read_bytes()), IMAGES[2])
            for path in flat / "b.png", flat / "d.png", flat / "../data.tar":
                self.fails(path, errno.EIO)
            for path in "npz", "txt", "npy/dtaa.png", "npy/data.png/flat/a.png", "npy/data.png/select/npy":
                self.fails(mnt / "each" / path, errno.ENOENT)
            self.assertEqual(names(mnt / "slice/:1/each/npy/data.png/flat"), ["a.txt"])
        self.assertIn("dtaa.png", Path("log").read_text())

    def test_no_stored_file_is_lost_to_the_new_name(self) -> None:
        members = {f"s{i}.npy": npy(IMAGES[0]) for i in range(1001)} | {"s999.png": b"early", "s1000.raw": b"late"}
        with mounted(write_tar("a.tar", members)) as mnt:
            self.assertEqual(names(mnt / "each/npy/data.png/samples/00000999"), ["key.txt", "sample.npy.png", "sample.png"])
            view, want = mnt / "each/npy/data.raw/slice/1000:", {"raw": IMAGES[0].tobytes(), "raw~": b"late"}
            self.assertEqual(files(view / "flat"), {f"s1000.{name}": data for name, data in want.items()})
            want = {f"sample.{name}": data for name, data in want.items()} | {"key.txt": b"s1000\n"}
            self.assertEqual(files(view / "samples/00000000"), want)

    def test_any_path_inside_any_field(self) -> None:
        inner = Path(write_tar("inner.tar", {"x.flac": FLACS[0]})).read_bytes()
        with mounted(write_tar("a.tar", {"s.tar": inner, "s.json": b'{"box": [[1, 2], [3, 4]]}', "s.cls": b"7"})) as mnt:
            same(np.load(mnt / "each/tar/files/x.flac.d/data.npy/flat/s.npy"), SOUNDS[0][0])
            boxes = mnt / "each/json.box/as/uint8/data.raw/flat"
            self.assertEqual(((boxes / "s.raw").read_bytes(), names(boxes)), (b"\1\2\3\4", ["s.cls", "s.json", "s.raw", "s.tar"]))
            self.assertEqual((mnt / "each/cls/as/uint8/data.raw/flat/s.raw").read_bytes(), b"\7")

    def test_modes_and_times_follow_the_field(self) -> None:
        os.utime(write_tar("a.tar", {"a.flac": FLACS[0], "b.flac": FLACS[1]}, private="b.flac"), (1e9, 1e9))
        with mounted("a.tar") as mnt:
            stats = [(mnt / "each/flac/mono/data.wav" / path).stat() for path in ("flat/a.wav", "flat/b.wav", "data.tar")]
        self.assertEqual([(s.st_mode & 0o777, s.st_mtime) for s in stats], [(0o644, 1e9), (0o600, 1e9), (0o600, 1e9)])


if __name__ == "__main__":
    unittest.main()
