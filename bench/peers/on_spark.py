"""The benchmark's jobs on Spark SQL: JOB IN... OUT."""

import os
import sys
from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import concat_ws, explode, expr, split

OPTIONS: dict[str, bool | float | int | str | None] = {
    "spark.ui.enabled": False,
    "spark.sql.files.openCostInBytes": 1 << 16,  # or else a task takes only 32 small files
    "spark.sql.shuffle.partitions": 2 * (os.cpu_count() or 1),
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
}
spark = SparkSession.builder.config(map=OPTIONS).getOrCreate()


def orders(source: str) -> DataFrame:
    return spark.read.csv(source, header=True, schema="id long, customer long, day string, region string, product string, quantity int, cents long")


SPACES = r"[ \t\f]+"


def count(pattern: str, source: str, line: str = "value") -> DataFrame:
    words = spark.read.text(source).select(explode(split(expr(line), pattern)).alias("w"))
    return words.where("w != ''").groupBy("w").count()


def write(table: DataFrame, target: str) -> None:
    table.select(concat_ws("\t", *table.columns)).write.text(target)


def regex(pattern: str, source: str, target: str) -> None:
    write(count(pattern, source).orderBy("w"), target)


def wordcount(source: str, target: str) -> None:
    regex(SPACES, source, target)


def lower(source: str, target: str) -> None:
    write(count(SPACES, source, "lower(value)").orderBy("w"), target)


def phrases(source: str, target: str) -> None:
    regex("[，。]", source, target)


def letters(source: str, target: str) -> None:
    regex("[^A-Za-z]+", source, target)


def parts(number: str, source: str, target: str) -> None:
    write(count(SPACES, source).repartition(int(number), "w").sortWithinPartitions("w"), target)


def spending(table: DataFrame, target: str) -> None:
    write(spark.sql("select customer, count(*) as n, sum(cents) as cents from {o} group by customer order by customer", o=table), target)


def csv(source: str, target: str) -> None:
    spending(orders(source), target)


def jsonl(source: str, target: str) -> None:
    spending(spark.read.json(source, schema="customer long, cents long"), target)


def parquet(source: str, target: str) -> None:
    spending(spark.read.parquet(source), target)


def sort(source: str, target: str) -> None:
    spark.read.text(source).orderBy("value").write.text(target)


def join(left: str, right: str, target: str) -> None:
    customers = spark.read.csv(left, header=True, schema="customer long, name string, city string")
    query = r"select concat_ws('\t', customer, name, city, id, cents) from {o} join {c} using (customer)"
    spark.sql(query, o=orders(right), c=customers).write.text(target)


def group(source: str, target: str) -> None:
    query = r"select concat_ws('\t', region, product, day, count(*), sum(cents)) from {o} group by region, product, day order by region, product, day"
    spark.sql(query, o=orders(source)).write.text(target)


def sessions(lookup: str, source: str, target: str) -> None:
    query = """
        with views as (
            select user, time, bytes, coalesce(section, 'other') as section,
                int(coalesce(unix_millis(time) - unix_millis(lag(time) over (partition by user order by time)) > 1800000, true)) as opens
            from {logs} left join {pages} using (page) where status < 400
        ), numbered as (
            select *, sum(opens) over (partition by user order by time) as session from views
        )
        select user, min(time) as start, max(time) as end, count(*) as views, sum(bytes) as bytes,
            min_by(section, time) as landing, to_date(min(time)) as dt
        from numbered group by user, session
    """
    logs = spark.read.json(source, schema="time timestamp, user string, page string, status int, bytes long")
    pages = spark.read.csv(lookup, header=True, schema="page string, section string")
    spark.sql(query, logs=logs, pages=pages).write.partitionBy("dt").parquet(target)


JOBS: dict[str, Callable[..., None]] = {
    job.__name__: job for job in (wordcount, lower, phrases, letters, regex, parts, csv, jsonl, parquet, sort, join, group, sessions)
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](*sys.argv[2:])
