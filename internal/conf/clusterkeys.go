package conf

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// defaultPort is where resource managers take calls.
const defaultPort = 8032

// The settings of a job on a cluster, and of its client.
var (
	ResourceManagers = declare("yarn.resourcemanager.address", addresses(defaultPort), "",
		"The resource managers, any of which will do. With none, a client uses the cluster that `bobbin cluster start` makes.")
	CredentialsDir = declare("bobbin.credentials.dir", word, "",
		"The folder that holds a bundle's keys and token. Loading site files sets it to their folder.")
	Queue = declare("mapreduce.job.queuename", word, "default",
		"The job's queue, by its name or its whole path. With default, a mapping may choose another.", "mapred.job.queue.name")
	JobKey = declare("mapreduce.job.key", word, "",
		"While a job of yours with this key runs or has succeeded, submitting attaches to it. `-key` sets it.")
	JobTags = declare("mapreduce.job.tags", list, "",
		"Up to ten tags, by which the REST API can find the job.")
	JobExecutable = declare("mapreduce.job.jar", word, "",
		"The build of the job that nodes run, if not the driver's own executable.", "mapred.jar")
	MapMemory = declare("mapreduce.map.memory.mb", orUnset(integer[int64](64, 1<<30)), "1024",
		"A worker's memory in MiB. Workers run both phases, so they get the larger of this and the next.", "mapred.job.map.memory.mb")
	ReduceMemory = declare("mapreduce.reduce.memory.mb", orUnset(integer[int64](64, 1<<30)), "${mapreduce.map.memory.mb}",
		"See `mapreduce.map.memory.mb`.", "mapred.job.reduce.memory.mb")
	MapCores = declare("mapreduce.map.cpu.vcores", integer[int64](1, 4096), "1",
		"A worker's vcores: the larger of this and the next. A map task uses several only for a compressed file.")
	ReduceCores = declare("mapreduce.reduce.cpu.vcores", integer[int64](1, 4096), "1",
		"The cores that one reduce task may use.")
	MapAttempts = declare("mapreduce.map.maxattempts", integer(1, 100), "4",
		"How many times a map task may fail on a cluster.", "mapred.map.max.attempts")
	ReduceAttempts = declare("mapreduce.reduce.maxattempts", integer(1, 100), "4",
		"How many times a reduce task may fail on a cluster.", "mapred.reduce.max.attempts")
	MapLimit = declare("mapreduce.job.running.map.limit", integer(0, 1<<30), "0",
		"The most map tasks that run at once on a cluster, or 0 for no limit.")
	ReduceLimit = declare("mapreduce.job.running.reduce.limit", integer(0, 1<<30), "0",
		"The most reduce tasks that run at once on a cluster, or 0 for no limit.")
	MaxTaskMemory = declare("mapreduce.task.memory.max.mb", orAuto(integer[int64](64, 1<<30)), "auto",
		"The most MiB that a task which outgrows its memory is retried with, and never over half of a node. auto is eight times what it had.")
	TaskTimeout = declare("mapreduce.task.timeout", integer[int64](0, 1<<40), "600000",
		"The milliseconds after which a task on a cluster, or a local Streaming task, fails if it has shown no sign of life, or 0 for never.", "mapred.task.timeout")
	SpeculateMaps = declare("mapreduce.map.speculative", boolean, "true",
		"Whether a map task that is far slower than the others gets a second copy.", "mapred.map.tasks.speculative.execution")
	SpeculateReduces = declare("mapreduce.reduce.speculative", boolean, "true",
		"The same for a reduce task.", "mapred.reduce.tasks.speculative.execution")
	NodeFailures = declare("mapreduce.job.maxtaskfailures.per.tracker", integer(1, 1<<30), "3",
		"After so many failures in a row on a node, a job keeps off it, if its tasks succeed on another.", "mapred.max.tracker.failures")
	MasterMemory = declare("yarn.app.mapreduce.am.resource.mb", orAuto(integer[int64](64, 1<<30)), "auto",
		"An application master's memory in MiB. auto is 128, and 4 more for each 1,000 tasks.")
	MasterAttempts = declare("mapreduce.am.max-attempts", integer(1, 100), "2",
		"How many times an application master may fail.")
)

// A job's place in its queue.
var (
	JobPriority = declare("mapreduce.job.priority", kind[*int32]{priorityForms, ParsePriority}, "",
		"Within a queue, higher goes first. One above what you may have is lowered. If empty, the queue's default.", "mapred.job.priority")
	JobLifetime = declare("mapreduce.job.lifetime.seconds", orUnset(integer[int64](0, 1<<32)), "-1",
		"A job that has not ended so long after its submission is killed. The queue's maximum caps it, and -1 or 0 is the queue's default.")
)

const priorityForms = "a whole number from 0 up, DEFAULT, or VERY_LOW, LOW, NORMAL, HIGH or VERY_HIGH for 1 to 5"

// priorities are MapReduce's names, by their numbers.
var priorities = []string{"DEFAULT", "VERY_LOW", "LOW", "NORMAL", "HIGH", "VERY_HIGH"}

// ParsePriority returns nil for "".
func ParsePriority(s string) (*int32, error) {
	if s = strings.ToUpper(strings.TrimSpace(s)); s == "" {
		return nil, nil
	} else if n := slices.Index(priorities, s); n >= 0 {
		return new(int32(n)), nil
	}
	n, err := integer(0, 1<<31-1).parse(s)
	if err != nil {
		return nil, errors.New("want " + priorityForms)
	}
	return new(int32(n)), nil
}

// PriorityName returns MapReduce's name for a priority, or if it has none the number.
func PriorityName(n int) string {
	if n >= 0 && n < len(priorities) {
		return priorities[n]
	}
	return strconv.Itoa(n)
}
