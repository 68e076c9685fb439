"""Word count on Polars' streaming engine: IN OUT."""

import sys
from pathlib import Path

import polars as pl


def count(source: Path, target: Path) -> None:
    text = pl.scan_csv(
        source,
        schema={"w": pl.String},
        separator="\x01",
        has_header=False,
        quote_char=None,
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
    )
    word = pl.col("w")
    # Splitting at a literal is much faster than matching a pattern.
    pieces = text.select(word.str.replace_all("\t", " ", literal=True).str.split(" "))
    counts = pieces.explode("w").filter(word != "").group_by(word).len().sort(word)
    target.mkdir()
    counts.sink_csv(target / "part", separator="\t", include_header=False, quote_style="never", engine="streaming")


if __name__ == "__main__":
    count(Path(sys.argv[1]), Path(sys.argv[2]))
