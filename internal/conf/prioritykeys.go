package conf

import (
	"errors"
	"slices"
	"strconv"
	"strings"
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
