"""The benchmark's jobs on ClickHouse, by way of chdb: JOB [ARGUMENT] IN OUT."""

import sys
from pathlib import Path

import chdb


def quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def query(job: str, argument: str, source: str, target: Path) -> str:
    lines = f"file({quote(source)}, LineAsString)"
    orders = f"file({quote(source)}, CSVWithNames, 'customer UInt32, day String, region String, product String, cents UInt32')"

    def count(pieces: str) -> str:
        return f"select arrayJoin({pieces}) as w, count() from {lines} group by w having w != '' order by w"

    def spending(form: str) -> str:
        table = f"file({quote(source)}, {form}, 'customer Int64, cents Int64')"
        return f"select customer, count(), sum(cents) from {table} group by customer order by customer"

    wordcount = count("splitByWhitespace(line)")
    if job == "parts":
        files = f"file({quote(str(target / 'part-{_partition_id}'))}, TSVRaw, 'w String, n UInt64')"
        return f"insert into function {files} partition by cityHash64(w) % {int(argument)} {wordcount}"
    select = {
        "wordcount": wordcount,
        "lower": count("splitByWhitespace(lower(line))"),
        "phrases": count("splitByString('，', replaceAll(line, '。', '，'))"),
        "letters": count("alphaTokens(line)"),
        "regex": count(f"splitByRegexp({quote(argument)}, line)"),
        "sort": f"select line from {lines} order by line",
        "group": f"select region, product, day, count(), sum(cents) from {orders} group by all order by region, product, day",
        "join": f"select customer, name, city, id, cents from file({quote(source)}, CSVWithNames, 'id UInt64, customer UInt32, cents UInt32') o "
        f"join file({quote(argument)}, CSVWithNames, 'customer UInt32, name String, city String') c using customer",
        "csv": spending("CSVWithNames"),
        "jsonl": spending("JSONEachRow"),
        "parquet": spending("Parquet"),
    }[job]
    return f"{select} into outfile {quote(str(target / 'part'))} format TSVRaw"


if __name__ == "__main__":
    out = Path(sys.argv[-1])
    out.mkdir()
    chdb.query(query(sys.argv[1], "".join(sys.argv[2:-2]), sys.argv[-2], out))  # type: ignore[no-untyped-call]
