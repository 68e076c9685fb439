package streaming

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// A step is a mapper, combiner or reducer.
type step struct {
	// run emits the records that it makes of those that feed puts.
	run func(t task, feed func(put sink) error, emit sink) error
	// script is nil for one of Hadoop's classes.
	script *script
	class  string
	// bare says that its records are keys with no values, so that no separator follows them.
	bare bool
}

func identity(_ task, feed func(sink) error, emit sink) error { return feed(emit) }

func (s *step) isIdentity() bool { return strings.HasPrefix(s.class, "Identity") }

func (p *Program) readSteps() (err error) {
	s := p.settings
	mapper := &script{role: "mapper", fields: conf.MapKeyFields.Get(s)}
	reducer := &script{role: "reducer", fields: conf.ReduceKeyFields.Get(s)}
	if err := errors.Join(mapper.speak(s, conf.MapInput, conf.MapOutput), reducer.speak(s, conf.ReduceInput, conf.ReduceOutput)); err != nil {
		return err
	}
	ignoreKey := conf.IgnoreKey.Get(s)
	mapper.valueOnly = ignoreKey == "true" || ignoreKey == "auto" && p.format.plain
	// Hadoop would cut a key of several fields down to one, and the merge would then part equal keys.
	combiner := *reducer
	if combiner.role = "combiner"; combiner.after == mapper.after && conf.ReduceKeyFields.Source(s) == conf.FromDefault {
		combiner.fields = mapper.fields
	}

	selectInMap, mapErr := selection(s, conf.SelectInMap, p.format.plain)
	selectInReduce, reduceErr := selection(s, conf.SelectInReduce, false)
	errs := [5]error{mapErr, reduceErr}
	p.mapper, errs[2] = stepOf(s, conf.StreamMapper, mapper, "IdentityMapper", map[string]step{
		"IdentityMapper": {run: identity}, "FieldSelectionMapReduce": selectInMap,
	})
	p.combiner, errs[3] = stepOf(s, conf.StreamCombiner, &combiner, "IdentityReducer", map[string]step{
		"IdentityReducer": {run: identity}, "ValueAggregatorCombiner": {run: aggregateEarly},
	})
	p.reducer, errs[4] = stepOf(s, conf.StreamReducer, reducer, "IdentityReducer", map[string]step{
		"IdentityReducer": {run: identity}, "FieldSelectionMapReduce": selectInReduce, "ValueAggregatorReducer": {run: aggregate},
	})
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if p.mapper.script != nil && mapper.valueOnly && p.format.plain {
		p.format.read = withoutKeys
	}
	if p.reducer.isIdentity() {
		p.reducer.bare = p.mapper.bare
	}
	if p.combiner.isIdentity() {
		p.combiner = nil
	}
	return nil
}

// javaClass matches a class in a package, and not a file such as count.R or my.Job.py.
var javaClass = regexp.MustCompile(`^([a-z_][a-z0-9_]*\.){2,}[A-Z][\w$]{2,}$`)

// stepOf reads a command, or the name of one of classes.
func stepOf(settings *conf.Settings, key conf.Key[string], c *script, fallback string, classes map[string]step) (_ *step, err error) {
	if c.command, err = url.QueryUnescape(key.Get(settings)); err != nil {
		return nil, settings.Invalid(key.Name, err)
	}
	name := c.command
	if _, known := classes[name]; name == "" {
		name = fallback
	} else if !known && !javaClass.MatchString(name) {
		if c.words = splitCommand(c.command); len(c.words) == 0 {
			return nil, conf.BadUsage(fmt.Errorf("-%s %q names no program", c.role, c.command))
		}
		return &step{run: c.run, script: c, bare: c.keyOnlyOut}, nil
	}
	s, err := classOf("-"+c.role, name, classes)
	s.class = simpleName(name)
	return &s, err
}

// simpleName drops the package of one of Hadoop's own classes.
func simpleName(class string) string {
	if strings.HasPrefix(class, "org.apache.hadoop.") {
		return class[strings.LastIndexByte(class, '.')+1:]
	}
	return class
}

func classOf[T any](flag, class string, known map[string]T) (T, error) {
	found, ok := known[simpleName(class)]
	if !ok {
		return found, conf.BadUsage(fmt.Errorf("%s : class not found : %.200s; Bobbin runs no Java, and of Hadoop's classes has %s",
			flag, class, strings.Join(slices.Sorted(maps.Keys(known)), ", ")))
	}
	return found, nil
}

// splitCommand cuts at spaces, as Hadoop does. Quotes group text and end a word, and nothing escapes them.
func splitCommand(command string) (words []string) {
	for command != "" {
		stops := ` '"`
		if quote := command[0]; quote == '\'' || quote == '"' {
			stops, command = command[:1], command[1:]
		}
		end := strings.IndexAny(command, stops)
		if end < 0 {
			end = len(command)
		}
		if end > 0 {
			words = append(words, command[:end])
		}
		if command = command[end:]; command != "" && command[0] == stops[0] {
			command = command[1:]
		}
	}
	return words
}
