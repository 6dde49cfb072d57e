"""A PyTorch model that finds the reddest block of a frame. Its weights are fixed, so it needs no download."""

import numpy as np
import torch

BLOCK = 8

model = torch.nn.Sequential(torch.nn.Conv2d(3, 1, BLOCK, stride=BLOCK, bias=False), torch.nn.ReLU()).eval()
model[0].weight.data[:] = torch.tensor([1.0, -0.5, -0.5]).view(3, 1, 1) / BLOCK**2


@torch.inference_mode()
def locate(frame: np.ndarray) -> dict[str, torch.Tensor]:
    """`frame` is Java's own memory, read-only. The tensors that are returned arrive there as arrays."""
    pixels = torch.from_numpy(frame.astype(np.float32)).div_(255)
    heatmap = model(pixels[None].permute(0, 3, 1, 2))[0, 0]
    row, column = torch.unravel_index(heatmap.argmax(), heatmap.shape)
    return {"heatmap": heatmap, "position": torch.stack([column, row]) * BLOCK}
