"""Word count on Spark SQL: IN OUT."""

import os
import sys

from pyspark.sql import SparkSession

QUERY = r"""
    select concat(w, '\t', count(*)) from {text} lateral view explode(split(value, r'[ \t\f]+')) as w
    where w != '' group by w order by w
"""


def count(source: str, target: str) -> None:
    options: dict[str, bool | float | int | str | None] = {
        "spark.ui.enabled": False,
        "spark.sql.shuffle.partitions": 2 * (os.cpu_count() or 1),
    }
    spark = SparkSession.builder.config(map=options).getOrCreate()
    spark.sql(QUERY, text=spark.read.text(source)).write.text(target)


if __name__ == "__main__":
    count(sys.argv[1], sys.argv[2])
