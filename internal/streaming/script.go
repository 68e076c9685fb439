package streaming

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// A script is a command, and the form of the lines that it reads and prints.
type script struct {
	role, command string
	words         []string
	// between parts the key from the value in what it reads.
	between              string
	valueOnly, keyOnlyIn bool
	// The key of a line that it prints ends at the given number of after.
	after      string
	fields     int
	keyOnlyOut bool
}

func (c *script) String() string { return fmt.Sprintf("the %s %.200q", c.role, c.command) }

func (c *script) speak(settings *conf.Settings, in, out conf.Stream) error {
	var errs []error
	keyOnly := func(format conf.Key[string]) bool {
		name := strings.ToLower(format.Get(settings))
		if name != "text" && name != "keyonlytext" {
			errs = append(errs, settings.Invalid(format.Name, errors.New("of the -io formats, Bobbin has text and keyonlytext")))
		}
		return name != "text"
	}
	c.between, c.keyOnlyIn, c.after, c.keyOnlyOut = in.Separator.Get(settings), keyOnly(in.Format), out.Separator.Get(settings), keyOnly(out.Format)
	return errors.Join(errs...)
}

func (c *script) appendRecord(b []byte, key, value string) []byte {
	switch {
	case c.keyOnlyIn:
		return append(append(b, key...), '\n')
	case c.valueOnly:
		return append(append(b, value...), '\n')
	}
	return appendLine(b, key, c.between, value)
}

func (c *script) record(line string) (key, value string) {
	if !c.keyOnlyOut {
		if at := fieldStart(line, c.after, c.fields+1); at >= 0 {
			return line[:at-len(c.after)], line[at:]
		}
	}
	return line, ""
}

// run is a step's.
func (c *script) run(t task, feed func(put sink) error, emit sink) error {
	name := c.String()
	if c.role == "mapper" {
		name += " on " + t.Split.Name
	}
	folder, err := t.enter()
	if err != nil {
		return err
	}
	defer folder.leave()
	command, err := t.command(c, folder)
	if err != nil {
		return fmt.Errorf("%s cannot start: %w", name, err)
	}
	var stopped error // by what took a record, and not by the script
	out := &lineCutter{limit: conf.MaxLine.Get(t.Settings), take: func(line string) error {
		stopped = emit(c.record(line))
		return stopped
	}}
	report := t.newReport(c.role)
	p, err := start(t.Scope, command, out.write, report.lines.write)
	if err != nil {
		return fmt.Errorf("%s cannot start on %s: %w", name, hostname(), err)
	}
	defer p.stop()
	err = feed(func(key, value string) error {
		if p.block = c.appendRecord(p.block, key, value); len(p.block) < blockSize {
			return nil
		}
		return p.send()
	})
	if err == nil {
		err = p.finish()
	}
	if err == nil {
		err = errors.Join(out.flush(), report.lines.flush())
	}
	switch {
	case stopped != nil || t.Stopped():
		return err
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := c.judge(t, name, p, report); err != nil {
		return err
	}
	return t.keepFiles(folder)
}

// judge fails a script that has ended badly, and warns of one whose output may not be whole.
func (c *script) judge(t task, name string, p *process, report *report) error {
	if exit, ok := errors.AsType[*exec.ExitError](p.exit); ok {
		how := "exited with code " + strconv.Itoa(exit.ExitCode())
		switch {
		case !exit.Exited():
			return fmt.Errorf("%s was ended by a %s%s", name, exit.String(), report.lastWords())
		case !conf.ExitIsFailure.Get(t.Settings):
			t.Notify("exit of the "+c.role, fmt.Sprintf("%s %s, which is no failure in this job", sentence(name), how))
		case slices.ContainsFunc(c.words[1:], isShellSyntax) && !strings.HasSuffix(c.words[0], "sh"):
			return fmt.Errorf("%s %s%s\nNo shell reads the command; for a pipe or a redirection, write -%s \"sh -c '...'\"", name, how, report.lastWords(), c.role)
		case len(report.tail) == 0 && exit.ExitCode() == 1 && strings.Contains(c.command, "grep"):
			return fmt.Errorf("%s %s, as grep does if nothing matches; if that is no failure, pass -D %s=false", name, how, conf.ExitIsFailure.Name)
		default:
			return fmt.Errorf("%s %s%s", name, how, report.lastWords())
		}
	} else if p.exit != nil {
		return fmt.Errorf("%s: %w", name, p.exit)
	}
	if p.abandoned {
		t.Notify("child of the "+c.role, fmt.Sprintf("%s left a process behind, which held its output open and was idle, so the task went on without it. "+
			"If that had more to print, have the script wait for it, or raise %s", sentence(name), conf.JoinDelay.Name))
	}
	if p.unread {
		t.Notify("input of the "+c.role, sentence(name)+" exited before it had read all of its input, so the rest had no part in the output")
	}
	return nil
}

func isShellSyntax(word string) bool {
	return slices.Contains([]string{"|", "||", "&&", ";", "<", ">", "2>&1", "2>/dev/null"}, word)
}

func sentence(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
