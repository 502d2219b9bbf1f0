"""Write the made-up files that test the readers of NumPy's formats and Parquet.

Run it in this folder, with numpy, scipy, pandas, pyarrow and polars installed.
"""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse


def write_stones() -> None:
    """Write one small problem in every format."""
    rng = np.random.default_rng(1)
    kinds = np.arange(30) % 3
    x = (rng.normal(size=(30, 3)) + kinds[:, None] * [1, -1, 0]).astype(np.float32)
    x[x < -1.2] = 0
    y = np.array(["flint", "jade", "opal"])[kinds]
    frame = pd.DataFrame(x.astype(float), columns=["a", "b", "c"]).assign(kind=y)
    frame.to_csv("stones.csv", index=False)
    frame.to_parquet("stones.parquet", row_group_size=16)
    embedding = pl.Series("v", x, pl.Array(pl.Float32, 3))
    pl.DataFrame({"kind": y, "v": embedding}).write_parquet("stones-list.parquet")
    np.save("stones.npy", x)
    np.save("stones-labels.npy", y)
    np.savez_compressed("stones.npz", y=y, X=x, weight=1.0 + kinds)
    sparse.save_npz("stones-sparse.npz", sparse.csr_matrix(x))

    header = "@relation stones\n" + "".join(f"@attribute {c} real\n" for c in "abc")
    header += "@attribute kind {flint,jade,opal}\n@data\n"
    Path("stones.arff").write_text(header + frame.to_csv(index=False, header=False))
    rows = (
        ", ".join(f"{j} {v}" for j, v in enumerate(row) if v not in (0, "flint"))
        for row in frame.itertuples(index=False)
    )
    Path("stones-sparse.arff").write_text(header + "".join(f"{{{r}}}\n" for r in rows))


def write_arrays() -> None:
    """Write arrays of each type, order and shape."""
    x = np.array([[1, -2, 3], [4, 5, -6]])
    cube = np.arange(12).reshape(2, 2, 3)
    arrays: dict[str, Any] = {t: x.astype(t) for t in ["i1", "i2", "i4", "f2", "f8"]}
    arrays |= {f"big_{t}": x.astype(f">{t}") for t in ["i2", "i8", "f4"]}
    records = [("né", 1.5, [1, 2], True), ("b", np.nan, [3, 4], False)]
    fields = [("größe", ">U2"), ("x", "f4"), ("v", "i2", (2,)), ("ok", "?")]
    arrays |= {
        "u8": np.array([2**64 - 1, 7], "u8"),
        "half": np.array([2.0**-24, -65504, np.nan], "f2"),
        "bool": x > 0,
        "bytes": np.array([b"ab", b""]),
        "fortran": np.asfortranarray(x),
        "cube": cube,
        "fortran_cube": np.asfortranarray(cube),
        "infinite": np.array([[1, np.inf], [-99.99, 2]], "f4"),
        "times": np.array(["1969-12-31T23:59:59.25", "NaT"], "M8[ms]"),
        "months": np.array(["2021-03"], "M8[M]"),
        "records": np.array(records, np.dtype(fields, align=True)),
        "complex": x.astype(complex),
        "objects": x.astype(object),
        "scalar": 1,
    }
    np.savez_compressed("types.npz", **arrays)
    np.savez("unnamed.npz", x, np.array([7, 8]))
    np.save("pickled.npy", x.astype(object))
    for version, array in [(2, np.asfortranarray(x)), (3, np.ones(1, [("λ", "f8")]))]:
        with Path(f"version{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(version, 0))
    repeats = sparse.csr_array(([1, 2, 3], [2, 0, 2], [0, 3, 3]), shape=(2, 4))
    sparse.save_npz("csr.npz", repeats)
    sparse.save_npz("csc.npz", repeats.tocsc())


def write_parquet() -> None:
    """Write columns of each type, with nulls, in each kind of page and compression."""
    moment = datetime(1969, 12, 31, 23, 59, 59, 250000, UTC)
    columns = {
        "u32": pa.array([2**32 - 1, None, 1], pa.uint32()),
        "i64": pa.array([2**53 + 1, None, -1]),
        "half": pa.array(np.array([0.5, np.nan, -2], "f2")),
        "flag": [True, None, False],
        "word": ["né", None, " b "],
        "price": [Decimal("-1.10"), None, Decimal("12345678901234567.89")],
        "day": [date(2021, 1, 31), None, date(1900, 1, 1)],
        "when": [moment, None, moment],
        "clock": [time(9, 30), None, time(0, 0, 1)],
        "nothing": pa.nulls(3),
        "v": [[1.5, None], None, [3, 4]],
        "grid": [[[1], [2]], [[3], [4]], [[5], [6]]],
        "at": [{"x": 1}, None, {"x": None}],
        "ragged": [[1], [], [1, 2]],
        "tags": [["a"], ["b"], ["c"]],
        "blob": [b"\xff", b"", None],
    }
    table = pa.table(columns)
    plain: dict[str, Any] = {"store_schema": False, "write_statistics": False}
    pq.write_table(table, "types-snappy.parquet", **plain)
    pq.write_table(
        table,
        "types-gzip.parquet",
        compression="gzip",
        data_page_version="2.0",
        use_dictionary=False,
        use_deprecated_int96_timestamps=True,
        data_page_size=1,
        write_batch_size=1,
        **plain,
    )
    frame = pd.DataFrame({"grade": pd.Categorical([3, 1]), "y": [0.5, 2]})
    frame.index = pd.MultiIndex.from_arrays([[9, 4], ["p", "q"]], names=[None, "site"])
    frame.to_parquet("pandas.parquet", compression="zstd")

    # More rows than a batch, in row groups and pages whose ends do not line up with it.
    i = np.arange(20000)
    long = pa.table({"i": i % 7, "v": [[k % 3, k % 5] for k in i]})
    long = long.append_column("late", pa.array([[0]] * (len(i) - 1) + [[0, 0]]))
    pq.write_table(
        long, "long.parquet", row_group_size=9001, max_rows_per_page=3000, **plain
    )
    x = np.asfortranarray(np.stack([i % 7, i % 3, i % 5], axis=1).astype("u1"))
    np.savez_compressed("long.npz", x)


if __name__ == "__main__":
    write_stones()
    write_arrays()
    write_parquet()
