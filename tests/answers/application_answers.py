"""What the larger examples compute, worked out with NumPy alone, as in answers.py."""

import numpy as np

from answers import SOBEL, correlate

BINOMIAL3 = np.outer([1, 2, 1], [1, 2, 1])
CORRECTION = np.array([[352, -64, -32], [-48, 336, -32], [-16, -80, 352]])


def bayer_masks(height: int, width: int) -> list[np.ndarray]:
    """Where an RGGB sensor sees red, green and blue."""
    y, x = np.mgrid[:height, :width]
    return [y % 2 + x % 2 == colour for colour in range(3)]


def camera(raw_: np.ndarray, sharpness: int = 12) -> np.ndarray:
    cross = [[0, 1, 0], [1, 4, 1], [0, 1, 0]]
    planes = zip(bayer_masks(*raw_.shape), [BINOMIAL3, cross, BINOMIAL3], strict=True)
    linear = np.stack([correlate(raw_ * mask, weights, "reflect") for mask, weights in planes], axis=2)
    mixed = np.clip((linear @ CORRECTION.T + 128) >> 8, 0, 1023)
    toned = np.floor(255 * (mixed / 1023) ** (1 / 2.2) + 0.5).astype(np.int64)
    luma = toned @ np.array([1, 2, 1]) >> 2
    detail = 16 * luma - correlate(luma, BINOMIAL3, "edge")
    return np.asarray(np.clip(toned + ((detail * sharpness + 128) >> 8)[:, :, None], 0, 255))


def canny(in_: np.ndarray) -> np.ndarray:
    binomial = [1, 4, 6, 4, 1]
    smooth = (correlate(np.pad(in_, 4, "edge"), np.outer(binomial, binomial)) + 128) >> 8
    gx, gy = correlate(smooth, SOBEL), correlate(smooth, SOBEL.T)
    slope = abs(gx) + abs(gy)
    y, x = np.mgrid[1 : in_.shape[0] + 1, 1 : in_.shape[1] + 1]
    gx, gy, here = gx[y, x], gy[y, x], slope[y, x]
    along_x, along_y = 12 * abs(gy) <= 5 * abs(gx), 12 * abs(gx) <= 5 * abs(gy)
    step_x = np.select([along_x, along_y, gx * gy > 0], [1, 0, 1], -1)
    step_y = np.where(along_x, 0, 1)
    is_ridge = (here > slope[y - step_y, x - step_x]) & (here >= slope[y + step_y, x + step_x])
    return np.asarray(is_ridge * np.select([here >= 100, here >= 40], [255, 128], 0))


def enlarged(small: np.ndarray) -> np.ndarray:
    """One point short of twice the size."""
    spread = np.zeros([2 * extent - 1 for extent in small.shape], np.int64)
    spread[::2, ::2] = small
    return np.asarray((correlate(spread, BINOMIAL3, "constant") + 2) >> 2)


def laplacian(in_: np.ndarray, levels: int = 3, gain: int = 28) -> np.ndarray:
    pyramid = [in_.astype(np.int64)]
    for _ in range(levels):
        pyramid.append((correlate(pyramid[-1], BINOMIAL3, "edge")[::2, ::2] + 8) >> 4)
    # Every level is continued to the right and downwards, as far as the coarsest one reaches.
    reach = np.array(pyramid[-1].shape)
    pyramid = [
        np.pad(level, [(0, extra) for extra in (reach << levels - k) + 1 - level.shape], "edge")
        for k, level in enumerate(pyramid)
    ]
    rebuilt = pyramid[-1]
    for k in reversed(range(levels)):
        rebuilt = enlarged(rebuilt) + (((pyramid[k] - enlarged(pyramid[k + 1])) * gain + 8) >> 4)
    return np.asarray(rebuilt[: in_.shape[0], : in_.shape[1]].clip(0, 255))


def equalize(in_: np.ndarray) -> np.ndarray:
    return np.asarray(np.searchsorted(np.sort(in_, axis=None), in_, "right") * 255 // in_.size)


def stereo(left_: np.ndarray, right_: np.ndarray, disparities: int = 64) -> np.ndarray:
    def census(image: np.ndarray) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 3, "edge"), (7, 7))
        return np.asarray(windows < image[:, :, None, None])

    left, right = census(left_), census(right_)
    x = np.arange(left_.shape[1])
    costs = [(left != right[:, np.maximum(x - d, 0)]).sum(axis=(2, 3)) for d in range(disparities)]
    return np.asarray(np.argmin(costs, axis=0) * 256 // disparities)


def sgm(left_: np.ndarray, right_: np.ndarray, disparities: int = 64) -> np.ndarray:
    def census(image: np.ndarray) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 2, "edge"), (5, 5))
        return np.asarray(windows < image[:, :, None, None])

    left, right = census(left_), census(right_)
    height, width = left_.shape
    shifted = np.maximum(np.arange(width)[:, None] - np.arange(disparities), 0)
    mismatch = (left[:, :, None] != right[:, shifted]).sum(axis=(3, 4))
    total = np.zeros_like(mismatch)
    for up, across in (0, -1), (1, -1), (1, 0), (1, 1):
        path = np.zeros((height + 1, width + 2, disparities), np.int64)
        for y, x in np.ndindex(height, width):
            before = path[y + 1 - up, x + 1 + across]
            padded = np.pad(before, 1, "edge")
            cheapest = np.minimum(before, np.minimum(padded[:-2], padded[2:]) + 4).clip(max=before.min() + 32)
            path[y + 1, x + 1] = mismatch[y, x] + cheapest - before.min()
        total += path[1:, 1:-1]
    return np.asarray(total.argmin(axis=2) * 256 // disparities)


def gemm(A_: np.ndarray, B_: np.ndarray) -> np.ndarray:
    return np.asarray(A_.astype(np.int64) @ B_)


def sum_in_order(terms: np.ndarray) -> np.ndarray:
    """Along the first axis, rounding after every term; numpy.sum adds in pairs."""
    return np.asarray(np.add.accumulate(terms, axis=0)[-1])


def sgemm(A_: np.ndarray, B_: np.ndarray) -> np.ndarray:
    return sum_in_order(A_.T[:, :, None] * B_[:, None, :])


def conv_layer(in_: np.ndarray, weight_: np.ndarray, bias_: np.ndarray) -> np.ndarray:
    padded = np.pad(in_.astype(np.int64), [(1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3, 1))[..., 0]
    return np.asarray(((np.einsum("yxijk,jkio->yxo", windows, weight_) + bias_) >> 11).clip(0, 127))


def himeno(**arrays: np.ndarray) -> dict[str, np.ndarray]:
    a0, a1, a2, a3, b0, b1, b2, c0, c1, c2, source, bnd, pressure = (
        arrays[f"{name}_"]
        for name in ["a0", "a1", "a2", "a3", "b0", "b1", "b2", "c0", "c1", "c2", "source", "bnd", "pressure"]
    )
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(pressure, 1, "edge"), (3, 3, 3))

    def p(i: int, j: int, k: int) -> np.ndarray:
        return windows[..., i + 1, j + 1, k + 1]

    total = a0 * p(1, 0, 0) + a1 * p(0, 1, 0) + a2 * p(0, 0, 1)
    total += b0 * (p(1, 1, 0) - p(1, -1, 0) - p(-1, 1, 0) + p(-1, -1, 0))
    total += b1 * (p(0, 1, 1) - p(0, -1, 1) - p(0, 1, -1) + p(0, -1, -1))
    total += b2 * (p(1, 0, 1) - p(-1, 0, 1) - p(1, 0, -1) + p(-1, 0, -1))
    total = total + c0 * p(-1, 0, 0) + c1 * p(0, -1, 0) + c2 * p(0, 0, -1) + source
    change = (total * a3 - pressure) * bnd
    residual = sum_in_order(sum_in_order(sum_in_order(change * change)))
    return {"next": pressure + np.float32(0.8) * change, "residual": residual.reshape(1)}


def median(in_: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(in_, 2, "edge"), (5, 5))
    return np.asarray(np.median(windows, axis=(2, 3)))


def stretch_rows(picture: np.ndarray, rows: int, step: int) -> np.ndarray:
    place = np.arange(rows) * step
    upper, lower = (picture[np.minimum((place >> 12) + below, len(picture) - 1)].astype(np.int64) for below in (0, 1))
    return np.asarray(upper + (((lower - upper) * (place >> 4 & 255)[:, None] + 128) >> 8))


def scaler(in_: np.ndarray, width: int, height: int, step: int) -> np.ndarray:
    return stretch_rows(stretch_rows(in_, height, step).T, width, step).T


def remap(in_: np.ndarray, map_: np.ndarray) -> np.ndarray:
    margin = 40
    padded, offsets = np.pad(in_, margin).astype(np.int64), map_.astype(np.int64)
    y, x = np.mgrid[: len(in_), : in_.shape[1]] + margin
    u, v, right, down = x + (offsets[..., 0] >> 2), y + (offsets[..., 1] >> 2), offsets[..., 0] & 3, offsets[..., 1] & 3
    upper, lower = (padded[row, u] * (4 - right) + padded[row, u + 1] * right for row in (v, v + 1))
    return np.asarray((upper * (4 - down) + lower * down + 8) >> 4)
