"""The benchmark's jobs on Polars' streaming engine: JOB IN... OUT."""

import sys
from collections.abc import Callable
from pathlib import Path

import polars as pl


def lines(source: str) -> pl.LazyFrame:
    return pl.scan_csv(
        source,
        schema={"w": pl.String},
        separator="\x01",
        has_header=False,
        quote_char=None,
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
    )


def wordcount(source: str) -> pl.LazyFrame:
    word = pl.col("w")
    # Splitting at a literal is much faster than matching a pattern.
    pieces = lines(source).select(word.str.replace_all("\t", " ", literal=True).str.split(" "))
    return pieces.explode("w").filter(word != "").group_by(word).len().sort(word)


def sort(source: str) -> pl.LazyFrame:
    return lines(source).sort("w")


def join(customers: str, orders: str) -> pl.LazyFrame:
    return pl.scan_csv(orders).join(pl.scan_csv(customers), on="customer").select("customer", "name", "city", "id", "cents")


def group(orders: str) -> pl.LazyFrame:
    key = ["region", "product", "day"]
    return pl.scan_csv(orders).group_by(key).agg(pl.len(), pl.col("cents").sum()).sort(key)


JOBS: dict[str, Callable[..., pl.LazyFrame]] = {job.__name__: job for job in (wordcount, sort, join, group)}

if __name__ == "__main__":
    target = Path(sys.argv[-1])
    target.mkdir()
    result = JOBS[sys.argv[1]](*sys.argv[2:-1])
    result.sink_csv(target / "part", separator="\t", include_header=False, quote_style="never", engine="streaming")
