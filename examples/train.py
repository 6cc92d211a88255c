"""Trains a small classifier on any number of processes and machines, with a new true shuffle in each epoch.

    python train.py VIEW CLASSES
    torchrun --nproc-per-node 8 train.py VIEW CLASSES

VIEW is a directory of a mount whose samples have the fields jpg, cls and index, such as
MOUNTPOINT/select/jpg=image.bytes,cls=label,index=__index__
"""

import argparse
import io
import json
import os
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
import webdataset
from PIL import Image
from torch.utils.data import DataLoader


def decode(sample: dict[str, bytes]) -> tuple[torch.Tensor, int, int]:
    with Image.open(io.BytesIO(sample["jpg"])) as image:
        pixels = np.asarray(image.convert("RGB").resize((32, 32)), np.float32) / 255
    return torch.from_numpy(pixels).permute(2, 0, 1), int(sample["cls"]), int(sample["index"])


def share_of(view: Path, epoch: int, rank: int, world: int, workers: int) -> DataLoader:
    """Every rank gets the same order from the same seed, and takes its own part of it."""
    shards = sorted((view / f"shuffle/{epoch}/slice/{rank}::{world}/tar").iterdir())
    # Given a list, webdataset does not cut the paths at "::". The shards are this rank's already, and shuffled.
    samples = webdataset.WebDataset([str(shard) for shard in shards], shardshuffle=False, nodesplitter=None, empty_check=False)
    return DataLoader(samples.map(decode), batch_size=10, num_workers=workers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("view", type=Path)
    parser.add_argument("classes", type=int)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--workers", type=int, default=1, help="loading processes for each rank")
    args = parser.parse_args()
    if "RANK" in os.environ:
        dist.init_process_group("gloo")
    else:
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    rank, world = dist.get_rank(), dist.get_world_size()
    count = json.loads((args.view / "info.json").read_text())["samples"]

    nn = torch.nn
    layers = nn.Sequential(nn.Conv2d(3, 8, 4, stride=4), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 8 * 8, args.classes))
    model = nn.parallel.DistributedDataParallel(layers)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for epoch in range(args.epochs):
        seen, total_loss = [], torch.zeros(())
        with model.join():  # One rank may have a batch more than another.
            for images, labels, indexes in share_of(args.view, epoch, rank, world, args.workers):
                loss = nn.functional.cross_entropy(model(images), labels)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                seen += indexes.tolist()
                total_loss += loss.detach() * len(labels)

        shares: list[list[int]] = [[] for _ in range(world)]
        dist.all_gather_object(shares, seen)
        dist.all_reduce(total_loss)
        everything = [index for share in shares for index in share]
        if not len(everything) == len(set(everything)) == count:
            raise SystemExit(f"epoch {epoch} saw {len(set(everything))} of {count} samples, in {len(everything)} reads")
        if rank == 0:
            sizes = " + ".join(str(len(share)) for share in shares)
            print(f"epoch {epoch}: {sizes} samples, each once, from {seen[:3]} on; loss {total_loss / count:.2f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
