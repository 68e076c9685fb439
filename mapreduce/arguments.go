package mapreduce

import (
	"fmt"
	"slices"
	"strings"
)

// Arguments gives a job a command line other than IN... OUT, as in "IN OUT REGEX [GROUP]".
// Each IN is an input, and OUT the output; a job without OUT writes nothing, and is run for
// its counters. Any other word is a [Flag]'s name in capitals, and one in brackets may be left out.
func Arguments(usage string) Option {
	return optionFunc(func(j *Job) { j.arguments = strings.Fields(usage) })
}

func (j *Job) checkArguments() error {
	inputs := 0
	for _, word := range j.arguments {
		if word == "IN" {
			inputs++
		} else if word != "OUT" && j.flagFor(word) == "" {
			return fmt.Errorf("the argument %s is not IN, OUT or the name of one of the job's flags", word)
		}
	}
	if want := len(j.inputNames()); j.arguments != nil && inputs != want {
		return fmt.Errorf("its arguments name %d inputs, and it has %d", inputs, want)
	}
	return nil
}

// flagFor returns the key of the flag that an argument stands for.
func (j *Job) flagFor(word string) string {
	for _, f := range j.flags {
		if strings.ToUpper(f.name) == strings.Trim(word, "[]") {
			return f.key
		}
	}
	return ""
}

func (j *Job) writes() bool { return j.arguments == nil || slices.Contains(j.arguments, "OUT") }

func (j *Job) usage() string {
	if j.arguments != nil {
		return strings.Join(j.arguments, " ")
	}
	inputs := j.inputNames()
	if len(inputs) == 1 {
		inputs[0] += "..."
	}
	return strings.Join(append(inputs, "OUT"), " ")
}

// assign gives each of a command's arguments its place in config or among the flags' values.
func (j *Job) assign(args []string, config *Config, flags map[string]string) error {
	if j.arguments == nil {
		if last := len(args) - 1; last >= 0 {
			config.Inputs, config.Output = args[:last], args[last]
		}
		return nil
	}
	if len(args) > len(j.arguments) {
		return fmt.Errorf("%q is an argument too many; join the paths of one input with commas", args[len(j.arguments)])
	}
	for i, word := range j.arguments {
		switch _, given := flags[j.flagFor(word)]; {
		case i >= len(args) && word[0] != '[' && !given:
			return fmt.Errorf("%s is missing", word)
		case i >= len(args):
		case word == "IN":
			config.Inputs = append(config.Inputs, args[i])
		case word == "OUT":
			config.Output = args[i]
		default:
			flags[j.flagFor(word)] = args[i]
		}
	}
	return nil
}
