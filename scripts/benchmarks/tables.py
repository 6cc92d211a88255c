"""Arrow values from the mapping, and the first mount of JSON Lines."""

import io
import json
import subprocess
import tarfile

import numpy as np
import pyarrow as pa
from harness import Bench, Row, Trial, workload

VALUE_SIZE = 4 << 20


@workload
def arrow_values(b: Bench) -> None:
    count, rng = b.scaled(128), np.random.default_rng(0)
    table, tar, schema = b.dir / "values.arrow", b.dir / "values.tar", pa.schema({"value": pa.binary()})
    with pa.ipc.new_stream(str(table), schema) as batches, tarfile.open(tar, "w") as members:
        for i in range(count):
            value, member = b"\0" * 16 + rng.bytes(VALUE_SIZE - 16), tarfile.TarInfo(f"{i}.bin")
            member.size = len(value)
            members.addfile(member, io.BytesIO(value))
            batches.write_batch(pa.record_batch([[value]], schema=schema))
    row = Row("128 Arrow values of 4 MiB", count * VALUE_SIZE / 1e6, "MB/s", {"a tar member": 0.8})

    def values(t: Trial) -> None:
        point = t.arrayfs(table)
        t.read(row, [point / f"samples/{i:08}/value.bin" for i in range(count)])

    def tar_members(t: Trial) -> None:
        point = t.arrayfs(tar)
        t.read(row, [point / f"files/{i}.bin" for i in range(count)])

    b.compare([table, tar], {"arrayfs": values, "a tar member": tar_members})


@workload
def json_lines(b: Bench) -> None:
    """Lines of about 2 kB, as a corpus of web text has."""
    lengths = np.random.default_rng(0).integers(800, size=512)
    block = "".join(json.dumps({"id": i, "text": "word " * n}) + "\n" for i, n in enumerate(lengths)).encode()
    repeats, path = b.scaled((1 << 30) // len(block)), b.dir / "corpus.jsonl"
    with path.open("wb") as file:
        file.writelines([block] * repeats)
    row = Row("first mount of 1 GiB of JSON Lines", repeats * len(block) / 1e6, "MB/s", {"wc -l": 0.5})

    def mounted(t: Trial) -> None:
        t.forget_indexes()
        with t.timed(row):
            samples = json.loads((t.arrayfs(path) / "info.json").read_text())["samples"]
        t.saw(row, [b"%d" % samples])

    def counted(t: Trial) -> None:
        with t.timed(row):
            output = subprocess.check_output(["wc", "-l", path])
        t.saw(row, output.split()[:1])

    b.compare([path], {"arrayfs": mounted, "wc -l": counted})
