"""Arrays as the C interface takes them. `libmercer/main.go` describes the layout."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Floats = NDArray[np.float64]

DENSE, PRECOMPUTED, SPARSE, LISTS, STRINGS = range(5)


class Array(ctypes.Structure):
    """A `mercer_array`, which keeps alive the memory that it points to."""

    _fields_ = [(name, ctypes.c_ssize_t) for name in ("form", "rows", "columns", "size")] + [
        (name, ctypes.c_void_p) for name in ("data", "index", "start")
    ]

    def __init__(self, form: int, rows: int, columns: int, size: int, *parts: NDArray[Any] | None) -> None:
        super().__init__(form, rows, columns, size, *[None if part is None else part.ctypes.data for part in parts])
        self.parts = parts


def packed(values: ArrayLike, dtype: type) -> NDArray[Any]:
    """Return values in C order and aligned, copying them only if they are not."""
    array: NDArray[Any] = np.ascontiguousarray(values, dtype)
    return array if array.flags.aligned else array.copy()


def dense(values: ArrayLike, form: int = DENSE) -> Array:
    """Return a matrix, or a vector as its one column."""
    array = packed(values, np.float64)
    return Array(form, len(array), array.shape[1] if array.ndim == 2 else 1, array.size, array)


def vectors(X: Any) -> Array:
    """Return the rows of a matrix that is dense or in CSR format."""
    if isinstance(X, np.ndarray):
        return dense(X)
    if X.shape[1] >= 2**31:
        raise ValueError(f"X has {X.shape[1]} features, and the limit is {2**31 - 1}")
    if len(X.indptr) != X.shape[0] + 1 or not 0 <= X.indptr[-1] <= min(len(X.data), len(X.indices)):
        raise ValueError("X is a damaged sparse matrix: its indptr does not match its rows and entries")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    parts = packed(X.data, np.float64), packed(X.indices, np.int32), packed(X.indptr, np.intp)
    return Array(SPARSE, X.shape[0], X.shape[1], int(X.indptr[-1]), *parts)


def lists(rows: Sequence[NDArray[Any]]) -> Array:
    """Return lists of whole numbers."""
    index = packed(np.concatenate(rows), np.int32)
    return Array(LISTS, len(rows), 0, len(index), None, index, _starts(rows))


def strings(texts: Sequence[bytes]) -> Array:
    """Return strings of bytes."""
    data = np.frombuffer(b"".join(texts), np.uint8)
    return Array(STRINGS, len(texts), 0, len(data), data, None, _starts(texts))


def _starts(rows: Sequence[Any]) -> NDArray[np.intp]:
    return np.cumsum([0, *map(len, rows)], dtype=np.intp)


def squeezed(values: Floats) -> Floats:
    """Drop the last axis of a result if it has one target, or one column for two classes."""
    return values[..., 0] if values.shape[-1] == 1 else values


def as_strings(X: Any) -> list[str] | None:
    """Return X as a list if it is a sequence of strings, or a single column of them."""
    if sparse.issparse(X) or isinstance(X, str) or getattr(X, "shape", ())[1:] not in ((), (1,)):
        return None
    items = list(X) if isinstance(X, list | tuple) else np.asarray(X).ravel().tolist()
    others = [i for i, item in enumerate(items) if not isinstance(item, str)]
    if len(others) == len(items):
        return None
    if others:
        raise ValueError(f"X has strings, but item {others[0]} is {items[others[0]]!r}: drop it, or make it a string")
    return items
