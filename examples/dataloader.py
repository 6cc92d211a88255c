"""Feeds PyTorch from mounted samples, in a true random order and with several workers.

python dataloader.py MOUNTPOINT IMAGE_FIELD LABEL_FIELD
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader


class Samples:
    def __init__(self, mount: Path, image: str, label: str) -> None:
        self.mount, self.image, self.label = mount, image, label
        self.count: int = json.loads((mount / "info.json").read_text())["samples"]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, i: int) -> tuple[torch.Tensor, int]:
        sample = self.mount / "samples" / f"{i:08d}"
        with Image.open(sample / self.image) as image:
            pixels = torch.from_numpy(np.array(image))
        label = sample / self.label
        return pixels, np.load(label).item() if label.suffix == ".npy" else int(label.read_text())


if __name__ == "__main__":
    samples = Samples(Path(sys.argv[1]), sys.argv[2], sys.argv[3])
    seen = []
    for images, labels in DataLoader(samples, batch_size=2, shuffle=True, num_workers=2):  # type: ignore[arg-type, var-annotated, unused-ignore]
        seen += labels.tolist()
        shape = tuple(images.shape[1:])
    print(f"images of {shape} with labels {sorted(seen)}")
