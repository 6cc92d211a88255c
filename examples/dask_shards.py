"""Dask workers each mount the same shards, and together read every sample once.

    arrayfs index 's3://bucket/train-*.tar' --index-dir /shared/indexes
    python examples/dask_shards.py --index-dir /shared/indexes 's3://bucket/train-*.tar'

Prints a line for each sample: its number, its key, the CRC-32 of its fields and the worker that read it.
Arguments that this script does not know go to `arrayfs run`. Needs Dask's `distributed`.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import zlib
from pathlib import Path

from distributed import Client, LocalCluster, get_worker


def count_samples() -> int:
    info = json.loads(Path(os.environ["ARRAYFS_MOUNT"], "info.json").read_text())
    return int(info["samples"])


def read_samples(numbers: range) -> list[str]:
    """Runs on any worker: each has its own mount point, and all number the samples alike."""
    lines = []
    for number in numbers:
        sample = Path(os.environ["ARRAYFS_MOUNT"], "samples", f"{number:08d}")
        checksum = 0
        for field in sorted(sample.glob("sample.*")):
            checksum = zlib.crc32(field.read_bytes(), checksum)
        key = (sample / "key.txt").read_text().removesuffix("\n")
        lines.append(f"{number}\t{key}\t{checksum:08x}\t{get_worker().name}")
    return lines


def start_worker(name: str, scheduler: str, sources: list[str]) -> subprocess.Popen[bytes]:
    """On a cluster, Slurm or Kubernetes runs this command on each node."""
    worker = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler, "--name", name, "--host", "127.0.0.1"]
    return subprocess.Popen(["arrayfs", "run", *sources, "--", *worker, "--nthreads", "1", "--no-nanny", "--no-dashboard"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--batch", type=int, default=1000, help="neighbouring samples in one task")
    args, sources = parser.parse_known_args()

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as client:
        workers = [start_worker(f"worker-{i}", cluster.scheduler_address, sources) for i in range(args.workers)]
        try:
            while len(client.nthreads()) < len(workers):
                if any(worker.poll() is not None for worker in workers):
                    sys.exit("a worker did not start")
                time.sleep(0.1)
            numbers = range(client.submit(count_samples).result())
            batches = [numbers[start : start + args.batch] for start in numbers[:: args.batch]]
            for lines in client.gather(client.map(read_samples, batches)):
                print(*lines, sep="\n")
        finally:
            for worker in workers:
                worker.terminate()  # arrayfs passes that on, and then unmounts
                worker.wait()


if __name__ == "__main__":
    main()
