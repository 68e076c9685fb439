//go:build linux

package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

func (b *bench) bobbin(name string, runs int, job string, options ...string) contender {
	return contender{name, runs, func(in, out string) []string {
		return slices.Concat([]string{b.path("bin", "bobbin"), "jar", job}, options, []string{in, out})
	}}
}

// peers returns the other engines, each on every core, with Hadoop last.
func (b *bench) peers() []contender {
	bin, cores := b.path(".cache", "peers", "bin"), runtime.NumCPU()
	return []contender{
		{"DuckDB", 3, func(in, out string) []string {
			check(os.Mkdir(out, 0o777))
			return []string{bin + "/duckdb", "-c", fmt.Sprintf(duckDBQuery, quoteSQL(in), quoteSQL(out+"/part"))}
		}},
		{"Polars", 3, func(in, out string) []string {
			return []string{bin + "/python", b.path("bench", "peers", "count_polars.py"), in, out}
		}},
		{"Spark", 1, func(in, out string) []string {
			return []string{
				"env", "PATH=" + bin + ":" + os.Getenv("PATH"), "SPARK_LOCAL_IP=127.0.0.1", "spark-submit",
				"--master", fmt.Sprintf("local[%d]", cores), "--driver-memory", "4g", b.path("bench", "peers", "count_spark.py"), in, out,
			}
		}},
		{"Hadoop", 1, func(in, out string) []string {
			return []string{
				b.path("test", "hadoop", "hadoop"), "org.apache.hadoop.examples.WordCount", "-Dhadoop.tmp.dir=" + b.scratch + "/hadoop",
				fmt.Sprint("-Dmapreduce.local.map.tasks.maximum=", cores), "-Dmapreduce.task.io.sort.mb=512", "-Dfs.local.block.size=134217728",
				"-Dmapreduce.client.progressmonitor.pollinterval=50", in, out,
			}
		}},
	}
}

const duckDBQuery = `
copy (
	with text as (
		from read_csv(%s, columns = {line: 'text'}, auto_detect = false, header = false,
			sep = chr(1), quote = '', escape = '', strict_mode = false, ignore_errors = true)
	), words as (
		select unnest(split(replace(line, chr(9), ' '), ' ')) as w from text
	)
	select w, count() from words where w != '' group by w order by w
) to %s (header false, sep '\t', quote '')`

func quoteSQL(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
