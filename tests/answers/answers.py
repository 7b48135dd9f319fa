"""What the examples compute, worked out with NumPy alone. Arrays are indexed [y, x] or [y, x, channel]."""

from typing import Any

import numpy as np


def correlate(image: np.ndarray, weights: Any, border: Any = None) -> np.ndarray:
    """With a border (a mode of numpy.pad) the result has the image's size; without, only where the window fits."""
    weights = np.atleast_2d(weights)
    image = image.astype(np.int64)
    if border:
        image = np.pad(image, [(extent // 2, extent // 2) for extent in weights.shape], border)
    windows = np.lib.stride_tricks.sliding_window_view(image, weights.shape)
    return np.asarray((windows * weights).sum(axis=(2, 3)))


def gauss3(in_: np.ndarray) -> np.ndarray:
    return (correlate(in_, np.outer([1, 2, 1], [1, 2, 1]), "edge") + 8) >> 4


def box_blur(in_: np.ndarray) -> np.ndarray:
    return correlate(correlate(in_, [1, 1, 1]) // 3, [[1], [1], [1]]) // 3


SOBEL = np.outer([1, 2, 1], [-1, 0, 1])


def sobel(in_: np.ndarray) -> np.ndarray:
    return np.asarray((abs(correlate(in_, SOBEL, "reflect")) + abs(correlate(in_, SOBEL.T, "reflect"))).clip(0, 255))


def conv5(in_: np.ndarray) -> np.ndarray:
    dy, dx = np.mgrid[-2:3, -2:3]
    return np.clip(correlate(in_, 19 - 4 * dx * dx - 5 * dy * dy + dx, "constant") // 25, 0, 255)


def harris(in_: np.ndarray) -> np.ndarray:
    padded = np.pad(in_, 3, "edge")
    gx, gy = correlate(padded, SOBEL) >> 2, correlate(padded, SOBEL.T) >> 2
    a, b, c = (correlate(product >> 6, np.ones((3, 3), int)) for product in (gx * gx, gx * gy, gy * gy))
    score = a * c - b * b - ((a + c) ** 2 >> 4)
    peak = np.lib.stride_tricks.sliding_window_view(score, (3, 3)).max(axis=(2, 3))
    return np.asarray(255 * ((score[1:-1, 1:-1] > 2000) & (score[1:-1, 1:-1] == peak)))


def unsharp(in_: np.ndarray) -> np.ndarray:
    binomial = [1, 6, 15, 20, 15, 6, 1]
    luma = in_.astype(np.int64) @ np.array([77, 150, 29]) >> 8
    detail = luma - (correlate(luma, np.outer(binomial, binomial), "edge") >> 12)
    return np.asarray(np.clip(in_ + detail[:, :, None], 0, 255))


def integral(in_: np.ndarray) -> np.ndarray:
    return np.asarray(in_.astype(np.int64).cumsum(0).cumsum(1))


def rotate(in_: np.ndarray) -> np.ndarray:
    return np.rot90(in_, -1)


def kmeans(in_: np.ndarray, centre_: np.ndarray) -> np.ndarray:
    return np.asarray(((in_[:, :, None, :].astype(np.int64) - centre_) ** 2).sum(3).argmin(2))
