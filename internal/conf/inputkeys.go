package conf

// The settings of input formats.
var (
	Maps = declare("mapreduce.job.maps", orAuto(integer(1, 1_000_000)), "auto",
		"The number of map tasks of a job that reads no files, such as teragen. auto is one for each core, and at least 2. Other jobs ignore it.",
		"mapred.map.tasks")
)
