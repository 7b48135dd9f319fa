"""The camera, filter and heat examples in NumPy."""

from dataclasses import dataclass, field

import numpy as np

CORRECTION = np.array([[352, -64, -32], [-48, 336, -32], [-16, -80, 352]], np.int16)
CURVE = np.floor(255 * (np.arange(1024) / 1023) ** (1 / 2.2) + 0.5).astype(np.uint8)


def mosaic(picture: np.ndarray) -> np.ndarray:
    """The 12-bit RGGB samples of the linear light behind an RGB photograph."""
    y, x = np.indices(picture.shape[:2])
    samples: np.ndarray = np.round(4095 * (picture[y, x, y % 2 + x % 2] / 255) ** 2.2).astype(np.uint16)
    return samples


def mesh_shape(raw: np.ndarray, cell: int) -> tuple[int, int]:
    return (raw.shape[0] - 1) // cell + 2, (raw.shape[1] - 1) // cell + 2


@dataclass
class Camera:
    mesh: np.ndarray
    cell: int  # pixels between the mesh's points
    matrix: np.ndarray = field(default_factory=CORRECTION.copy)
    gamma: np.ndarray = field(default_factory=CURVE.copy)
    black: int = 64
    red_gain: int = 256
    blue_gain: int = 256
    noise: int = 8
    previous: np.ndarray | int = 0

    def shading(self, shape: tuple[int, ...]) -> np.ndarray:
        mesh = self.mesh.astype(np.int64)
        (j, down), (i, across) = (np.divmod(np.arange(extent), self.cell) for extent in shape)
        edges = (mesh[j] * (self.cell - down)[:, None] + mesh[j + 1] * down[:, None]) // self.cell
        gains: np.ndarray = (edges[:, i] * (self.cell - across) + edges[:, i + 1] * across) // self.cell
        return gains

    def frame(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The picture and the histogram."""
        light = np.maximum(raw.astype(np.int64) - self.black, 0)
        flat = np.minimum((light * self.shading(raw.shape) + 128) // 256, 4095)
        balanced = np.minimum(demosaic(flat) * [self.red_gain, 256, self.blue_gain] // 256, 4095)
        toned = self.gamma[np.clip(balanced @ self.matrix.T // 1024, 0, 1023)].astype(np.int64)
        self.previous = np.where(abs(toned - self.previous) < self.noise, (toned + self.previous + 1) // 2, toned)
        greens = light[: raw.shape[0] // 2 * 2 : 2, 1::2]
        return self.previous.astype(np.uint8), np.bincount(greens.ravel() // 64, minlength=64)


def demosaic(samples: np.ndarray) -> np.ndarray:
    """Bilinear, as a convolution of each colour's own samples."""
    y, x = np.indices(samples.shape)
    sparse, dense = np.outer([1, 2, 1], [1, 2, 1]), np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]])
    planes = []
    for colour, weights in enumerate([sparse, dense, sparse]):
        own = np.pad(np.where(y % 2 + x % 2 == colour, samples, 0), 1, "reflect")
        planes.append(np.einsum("yxji,ji->yx", np.lib.stride_tricks.sliding_window_view(own, (3, 3)), weights) // 4)
    return np.dstack(planes)


def decimate(samples: np.ndarray, taps: np.ndarray, decimation: int) -> np.ndarray:
    """One long block of (I, Q) pairs, with silence before it."""
    sums = np.stack([np.convolve(part.astype(np.int64), taps)[: len(samples)] for part in samples.T], axis=1)
    return np.clip((sums[decimation - 1 :: decimation] + (1 << 14)) >> 15, -32768, 32767).astype(np.int16)


def diffuse(u: np.ndarray, rate: float, steps: int) -> np.ndarray:
    for _ in range(steps):
        p = np.pad(u, 1, "edge")
        around = (p[1:-1, :-2] + p[1:-1, 2:]) + (p[:-2, 1:-1] + p[2:, 1:-1])
        u = u + np.float32(rate) * (around - np.float32(4) * u)
    return u
