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

// peers returns the other engines that have a job, each on every core, with Spark
// and Hadoop last. First are the inputs that precede the one that is raced on.
func (b *bench) peers(job string, first ...string) []contender {
	return []contender{b.clickHouse(job, first...), b.duckDB(job, first...), b.polars(job, first...), b.spark(job, first...), b.hadoop(job, first...)}
}

func (b *bench) peerProgram(name string) string { return b.path(".cache", "peers", "bin", name) }

func (b *bench) duckDB(job string, first ...string) contender {
	return contender{"DuckDB", 3, func(in, out string) []string {
		check(os.Mkdir(out, 0o777))
		variables := fmt.Sprintf("set variable source = %s; set variable first = %s;", quoteSQL(in), quoteSQL(strings.Join(first, "")))
		read := func(name string) string {
			return string(must(os.ReadFile(b.path("bench", "peers", "duckdb", name+".sql"))))
		}
		query := strings.NewReplacer("$PART", quoteSQL(out+"/part"), "$OUT", quoteSQL(out)).Replace(read("macros") + read(job))
		return []string{b.peerProgram("duckdb"), "-c", variables + query}
	}}
}

func (b *bench) polars(job string, first ...string) contender {
	return b.python("Polars", job, first)
}

func (b *bench) clickHouse(job string, first ...string) contender {
	return b.python("ClickHouse", job, first)
}

func (b *bench) python(engine, job string, first []string) contender {
	return contender{engine, 3, func(in, out string) []string {
		return slices.Concat([]string{b.peerProgram("python"), b.path("bench", "peers", "on_"+strings.ToLower(engine)+".py"), job}, first, []string{in, out})
	}}
}

func (b *bench) spark(job string, first ...string) contender {
	return contender{"Spark", 1, func(in, out string) []string {
		return slices.Concat([]string{
			"env", "PATH=" + b.peerProgram("") + ":" + os.Getenv("PATH"), "SPARK_LOCAL_IP=127.0.0.1", "spark-submit",
			"--master", fmt.Sprintf("local[%d]", runtime.NumCPU()), "--driver-memory", "4g", b.path("bench", "peers", "on_spark.py"), job,
		}, first, []string{in, out})
	}}
}

func (b *bench) hadoop(job string, first ...string) contender {
	class, args, cores := "Peer", append([]string{job}, first...), runtime.NumCPU()
	switch job {
	case "wordcount":
		class, args = "org.apache.hadoop.examples.WordCount", nil
	case "parts":
		class, args = "org.apache.hadoop.examples.WordCount", []string{"-Dmapreduce.job.reduces=" + first[0]}
	case "files": // or else each would be a task
		class, args = "org.apache.hadoop.examples.WordCount", []string{
			"-Dmapreduce.job.inputformat.class=org.apache.hadoop.mapreduce.lib.input.CombineTextInputFormat", "-Dmapreduce.input.fileinputformat.split.maxsize=50000000",
		}
	case "streaming":
		class, args = "org.apache.hadoop.streaming.HadoopStreaming", first
	case "join": // whose output has no order to keep
		args = append([]string{fmt.Sprint("-Dmapreduce.job.reduces=", cores)}, args...)
	}
	return contender{"Hadoop", 1, func(in, out string) []string {
		return slices.Concat([]string{
			b.path("test", "hadoop", "hadoop"), class, "-Dhadoop.tmp.dir=" + b.scratch + "/hadoop",
			fmt.Sprint("-Dmapreduce.local.map.tasks.maximum=", cores), fmt.Sprint("-Dmapreduce.local.reduce.tasks.maximum=", cores),
			"-Dmapreduce.task.io.sort.mb=512", "-Dfs.local.block.size=134217728", "-Dmapreduce.client.progressmonitor.pollinterval=50",
		}, args, []string{in, out})
	}}
}

func gnuSort() contender {
	return contender{"GNU sort", 3, func(in, out string) []string {
		check(os.Mkdir(out, 0o777))
		return []string{"env", "LC_ALL=C", "sort", "-S", "4G", fmt.Sprint("--parallel=", runtime.NumCPU()), "-o", out + "/part", in}
	}}
}

func quoteSQL(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
