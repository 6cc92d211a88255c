"""Text matrices and JPEG frames, beside the programs that write the same files."""

import os
import shutil
import subprocess

import numpy as np
from harness import US, Bench, Row, Trial, workload


@workload
def text_matrix(b: Bench) -> None:
    """The peer writes the same bytes, with fewer digits than its default, and to no disk."""
    values = np.random.default_rng(0).normal(size=(b.scaled(100_000), 100)).astype("float32")
    np.save(path := b.dir / "values.npy", values)
    row = Row("data.txt of 100,000 x 100 float32", values.size / 1e6, "M numbers/s", {"np.savetxt": 10})
    last = Row("the size and last line of a 100,000 x 100 data.txt", max_seconds=0.02)

    def mounted(t: Trial) -> None:
        text = t.arrayfs(path) / "data.txt"
        with t.timed(last), text.open("rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            os.pread(file.fileno(), size // len(values), size - size // len(values))
        t.read(row, [text])

    def in_process(t: Trial) -> None:
        copy = b.dir / "values.txt"
        with t.timed(row):
            np.savetxt(copy if t.checking else os.devnull, np.load(path), "%15.8e")
        t.saw(row, (file.read_bytes() for file in [copy]))

    b.compare([path], {US: mounted, "np.savetxt": in_process})


@workload
def jpeg_frames(b: Bench) -> None:
    """Two JPEG encoders give different bytes, so none are compared. At -q:v 2 ffmpeg's files are the smaller."""
    count, clip, folder = b.scaled(200), b.dir / "clip.mp4", b.dir / "frames"
    ffmpeg = ["ffmpeg", "-nostdin", "-v", "error"]
    source = ["-f", "lavfi", "-i", "testsrc2=size=1280x720", "-frames:v", str(count)]
    subprocess.run([*ffmpeg, *source, "-c:v", "libx264", "-preset", "veryfast", clip], check=True)
    row = Row("frames/jpg of 720p H.264, in order", count, "frames/s", {"ffmpeg": 0.5})

    def mounted(t: Trial) -> None:
        frames = t.arrayfs(clip) / "frames/jpg"
        t.read(row, [frames / f"{i:08d}.jpg" for i in range(count)])

    def converted(t: Trial) -> None:
        folder.mkdir()
        with t.timed(row):
            subprocess.run([*ffmpeg, "-i", clip, "-q:v", "2", folder / "%08d.jpg"], check=True)
        shutil.rmtree(folder)

    b.compare([clip], {US: mounted, "ffmpeg": converted})
