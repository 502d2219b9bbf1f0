"""Writes the data sets of the wide races in LIBSVM's format: python cases.py TABLES FOLDER.

TABLES holds the public tables. Each case is a file to train on, and one to test on that ends in .t.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.datasets import dump_svmlight_file, make_classification

DECIMALS = 5
Case = tuple[str, np.ndarray, np.ndarray, int]  # a name, points, targets, and how many rows train


def cases(tables: Path) -> Iterator[Case]:
    def table(name: str) -> tuple[np.ndarray, np.ndarray]:
        rows = np.random.default_rng(0).permutation(np.loadtxt(tables / f"{name}.csv.gz", delimiter=","))
        return rows[:, :-1], rows[:, -1]

    # 4,000 images train as they are and moved a pixel each way, and the other 1,000 test.
    pixels, digit = table("mnist_5k")
    moves = [(0, 1), (-1, 1), (1, 1), (-1, 2), (1, 2)]
    moved = [np.roll(pixels[:4000].reshape(-1, 28, 28), *move).reshape(4000, -1) for move in moves]
    yield "digits", np.vstack([*moved, pixels[4000:]]), np.hstack([*[digit[:4000]] * len(moves), digit[4000:]]), 20_000

    for name, n, d, classes, informative, separation in [
        ("embed", 16_000, 384, 10, 60, 2),
        ("dense", 20_000, 60, 2, 25, 1),
        ("classes", 10_000, 40, 100, 30, 2),
        ("tall", 100_000, 50, 2, 20, 1),
    ]:
        x, y = make_classification(
            n * 5 // 4, d, n_informative=informative, n_classes=classes, class_sep=separation, flip_y=0.02, random_state=0
        )
        scale = np.linalg.norm(x, axis=1, keepdims=True) if name == "embed" else x.std(axis=0)
        yield name, (x / scale).round(DECIMALS), y, n

    for name, source in ("kin", "kin40k"), ("protein", "protein"):
        x, y = (((v - v.mean(axis=0)) / v.std(axis=0))[:25_000].round(DECIMALS) for v in table(source))
        yield name, x, y, 20_000


def main(tables: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, x, y, n in cases(tables):
        dump_svmlight_file(x[:n], y[:n], str(folder / name), zero_based=False)
        dump_svmlight_file(x[n:], y[n:], str(folder / f"{name}.t"), zero_based=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
