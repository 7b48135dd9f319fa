"""gcc as the judge of loop nests. It runs the same C on the same data, and stops at any undefined behaviour."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from cases import Native

TRAPS = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]
GCC = ["gcc", "-O0", "-fwrapv", "-ffp-contract=off", "-w", "native.c", "-o", "native"]


def gcc_answers(native: Native, folder: Path, flags: list[str]) -> dict[str, np.ndarray]:
    """What each buffer holds after the call, as NAME.out, and `returned`. A failure here is the fuzzer's own."""
    before = {f"{name}.out": np.load(folder / file) for name, file in native.files}
    source = folder / "native.c"
    text = f"// {' '.join(flags)}\n{native.source}"
    if not source.exists() or source.read_text() != text:
        source.write_text(text)
        subprocess.run([*GCC, *flags], cwd=folder, check=True)
    (folder / "before").write_bytes(b"".join(array.tobytes() for array in before.values()))
    subprocess.run([folder / "native"], cwd=folder, check=True)
    if native.result:
        before["returned"] = np.zeros((), f"{native.result[0]}{int(native.result[1:]) // 8}")
    with (folder / "after").open("rb") as after:
        return {
            name: np.frombuffer(after.read(like.nbytes), like.dtype).reshape(like.shape)
            for name, like in before.items()
        }


def first_difference(native: Native, folder: Path, given: Mapping[str, np.ndarray]) -> str | None:
    """With traps, gcc 12 can get `a[i] ^= c ? b : a[i]` wrong. So a difference must also show without them."""
    return difference(gcc_answers(native, folder, TRAPS), given) and difference(gcc_answers(native, folder, []), given)


def difference(answers: Mapping[str, np.ndarray], given: Mapping[str, np.ndarray]) -> str | None:
    """Compares bits, but any NaN equals any other."""
    for name, array in given.items():
        right = answers[name].ravel()
        ours = array.astype(right.dtype).ravel()
        bits = f"u{right.itemsize}"
        wrong = np.flatnonzero((ours.view(bits) != right.view(bits)) & ~(np.isnan(ours) & np.isnan(right)))
        if wrong.size:
            place = "".join(f"[{index}]" for index in np.unravel_index(wrong[0], answers[name].shape))
            return f"error: {name}{place} is {ours[wrong[0]]}, but gcc gives {right[wrong[0]]}; {wrong.size} differ"
    return None
