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


LINE = pl.col("w")
# Splitting at a literal is much faster than matching a pattern.
WORDS = LINE.str.replace_all("\t", " ", literal=True).str.split(" ")


def count(pieces: pl.Expr, source: str) -> pl.LazyFrame:
    word = pl.col("w")
    return lines(source).select(pieces).explode("w").filter(word != "").group_by(word).len().sort(word)


def wordcount(source: str) -> pl.LazyFrame:
    return count(WORDS, source)


def lower(source: str) -> pl.LazyFrame:
    return count(LINE.str.to_lowercase().str.replace_all("\t", " ", literal=True).str.split(" "), source)


def phrases(source: str) -> pl.LazyFrame:
    return count(LINE.str.replace_all("。", "，", literal=True).str.split("，"), source)


def letters(source: str) -> pl.LazyFrame:
    return count(LINE.str.extract_all("[A-Za-z]+"), source)


def regex(pattern: str, source: str) -> pl.LazyFrame:
    return count(LINE.str.split(pattern, literal=False), source)


def parts(_: str, source: str) -> pl.LazyFrame:
    return wordcount(source)


def spending(orders: pl.LazyFrame) -> pl.LazyFrame:
    return orders.group_by("customer").agg(pl.len(), pl.col("cents").sum()).sort("customer")


def csv(source: str) -> pl.LazyFrame:
    return spending(pl.scan_csv(source))


def jsonl(source: str) -> pl.LazyFrame:
    return spending(pl.scan_ndjson(source, schema={"customer": pl.Int64, "cents": pl.Int64}))


def parquet(source: str) -> pl.LazyFrame:
    return spending(pl.scan_parquet(source))


def sort(source: str) -> pl.LazyFrame:
    return lines(source).sort("w")


def join(customers: str, orders: str) -> pl.LazyFrame:
    return pl.scan_csv(orders).join(pl.scan_csv(customers), on="customer").select("customer", "name", "city", "id", "cents")


def group(orders: str) -> pl.LazyFrame:
    key = ["region", "product", "day"]
    return pl.scan_csv(orders).group_by(key).agg(pl.len(), pl.col("cents").sum()).sort(key)


JOBS: dict[str, Callable[..., pl.LazyFrame]] = {
    job.__name__: job for job in (wordcount, lower, phrases, letters, regex, parts, csv, jsonl, parquet, sort, join, group)
}

if __name__ == "__main__":
    target = Path(sys.argv[-1])
    target.mkdir()
    result = JOBS[sys.argv[1]](*sys.argv[2:-1])
    sink: Path | pl.PartitionBy = target / "part"
    if sys.argv[1] == "parts":
        part = (pl.col("w").hash() % int(sys.argv[2])).alias("p")
        sink = pl.PartitionBy(target, key=part, include_key=False, file_path_provider=lambda file: f"part-{file.partition_keys.item()}")
    result.sink_csv(sink, separator="\t", include_header=False, quote_style="never", engine="streaming")
