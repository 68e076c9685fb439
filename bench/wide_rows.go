//go:build linux

package main

// A goal is what a row must reach against its peers. A ratio of 0 asks for nothing.
type goal struct{ fastest, spark, hadoop float64 }

var (
	onProse  = goal{fastest: 4}
	onText   = goal{fastest: 2}
	onOthers = goal{fastest: 1, spark: 2, hadoop: 10}
	columnar = goal{spark: 2, hadoop: 10}
)

// A row is some work, and the suite wide-NAME.
type row struct {
	name, about string
	input       dataset
	goal        goal
	// job is Bobbin's, with its options. If own is set, it is one of bench/jobs.
	job []string
	own bool
	// peerJob is the peers' job, with its argument. Some have another name for it, or none, in except.
	peerJob []string
	except  map[string]string
	// unordered says that the output's lines may come in any order.
	unordered bool
	// control is a harmless input of the same shape, which should take as long.
	control *dataset
	// everyWay adds the suite wide-NAME-WAY for each of the ways.
	everyWay bool
}

const generalRegex = `[ ,;.]+|--`

var (
	counting, sorting = []string{"wordcount"}, []string{"sort"}
	noCombiner        = map[string]string{"Hadoop": "uncombined"}
)

// Rows that share an input are neighbours, and the inputs that are slow to make come first, since those are kept.
var rows = []row{
	{name: "prose", about: "Word count, prose", input: proseText, goal: onProse, job: counting, peerJob: counting, everyWay: true},
	{name: "lower", about: "Word count, -lower", input: proseText, goal: onOthers, job: []string{"wordcount", "-lower"}, peerJob: []string{"lower"}},
	{name: "regex-class", about: "Word count, -regex of one class", input: proseText, goal: onOthers,
		job: []string{"wordcount", "-regex", "[^A-Za-z]+"}, peerJob: []string{"letters"}},
	{name: "regex-general", about: "Word count, -regex with alternatives", input: proseText, goal: onOthers,
		job: []string{"wordcount", "-regex", generalRegex}, peerJob: []string{"regex", generalRegex}},
	{name: "uncombined", about: "Word count, no combiner", input: proseText, goal: onOthers,
		job: []string{"uncombined"}, own: true, peerJob: counting, except: noCombiner},
	{name: "reducers", about: "Word count, 1,000 reducers", input: proseText, goal: onOthers,
		job: []string{"wordcount", "-Dmapreduce.job.reduces=1000"}, peerJob: []string{"parts", "1000"}, unordered: true},
	{name: "gzip", about: "Word count, one gzip file", input: gzipped, goal: onOthers, job: counting, peerJob: counting},
	{name: "files", about: "Word count, files of 10 KB", input: tinyFiles, goal: onOthers, job: counting, peerJob: counting, except: map[string]string{"Hadoop": "files"}},

	{name: "csv", about: "Totals by number, CSV", input: ordersCSV, goal: onOthers, job: []string{"csv"}, own: true, peerJob: []string{"csv"}},
	{name: "structs", about: "Totals by struct key, CSV", input: ordersCSV, goal: onOthers, job: []string{"group"}, own: true, peerJob: []string{"group"}},
	{name: "parquet", about: "Totals by number, Parquet", input: ordersParquet, goal: columnar,
		job: []string{"parquet"}, own: true, peerJob: []string{"parquet"}, except: map[string]string{"Hadoop": ""}}, // which comes with no reader
	{name: "jsonl", about: "Totals by number, JSON Lines", input: ordersJSON, goal: onOthers, job: []string{"jsonl"}, own: true, peerJob: []string{"jsonl"}},

	{name: "chinese", about: "Word count, Chinese", input: chinese, goal: onText, job: []string{"wordcount", "-delimiters", "，。"}, peerJob: []string{"phrases"}},
	{name: "urls", about: "Word count, access logs", input: accessLog, goal: onText, job: counting, peerJob: counting},
	{name: "sort", about: "Sort, random lines", input: records("records", 100), goal: onText, job: sorting, peerJob: sorting, everyWay: true},
	{name: "sorted", about: "Sort, sorted lines", input: ordered("sorted", 97), goal: onText, job: sorting, peerJob: sorting},
	{name: "reversed", about: "Sort, reversed lines", input: ordered("reversed", -97), goal: onText, job: sorting, peerJob: sorting},
	{name: "values", about: "Sort, values of 50 KB", input: records("values", 50_000), goal: onOthers,
		job: sorting, own: true, peerJob: sorting, except: map[string]string{"Hadoop": "values"}},

	{name: "distinct", about: "Word count, every key distinct", input: allDistinct, goal: onText, job: counting, peerJob: counting},
	{name: "skew", about: "Word count, one key in 90%", input: hotKey, goal: onText, job: counting, peerJob: counting},
	{name: "skew-uncombined", about: "Word count, one key in 90%, no combiner", input: hotKey, goal: onOthers,
		job: []string{"uncombined"}, own: true, peerJob: counting, except: noCombiner},
	{name: "long-lines", about: "Word count, lines of 10 MB", input: longLines, goal: onText, job: counting, peerJob: counting, except: map[string]string{"DuckDB": "long"}},
	{name: "java-hashes", about: "Word count, equal Java hashes", input: javaHashes, goal: onText, job: counting, peerJob: counting, control: &harmlessKeys},
	{name: "affixes", about: "Word count, shared prefixes and suffixes", input: affixes, goal: onText, job: counting, peerJob: counting, control: &harmlessKeys},
}
