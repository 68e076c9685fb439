package streaming

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

const (
	// maxReported bytes are kept of a line of standard error.
	maxReported = 16 << 10
	// A failure shows up to tailBytes of standard error.
	tailBytes = 2 << 10
)

// A report is what a script writes on standard error.
type report struct {
	task
	role, prefix string
	logLimit     int64
	lines        lineCutter
	// tail ends with the last lines that were not for the reporter.
	tail []byte
}

func (t task) newReport(role string) *report {
	r := &report{task: t, role: role, prefix: conf.ReporterPrefix.Get(t.Settings), logLimit: conf.StderrLimit.Get(t.Settings)}
	r.lines.take, r.lines.limit, r.lines.clip = r.take, maxReported, true
	return r
}

func (r *report) take(line string) error {
	order, isOrder := strings.CutPrefix(line, r.prefix)
	if status, ok := strings.CutPrefix(order, "status:"); isOrder && ok {
		r.SetStatus(strings.Clone(strings.TrimSpace(status)))
		return nil
	}
	if group, name, n, ok := parseCounter(order); isOrder && ok {
		r.Count(group, name, n)
		return nil
	}
	if isOrder && !r.misreported {
		r.misreported = true
		r.Notify("reporter", fmt.Sprintf("The %s's line %.200q is ignored, since it is neither %scounter:GROUP,NAME,AMOUNT nor %[3]sstatus:TEXT", r.role, line, r.prefix))
	}
	if len(r.tail) > 8*tailBytes {
		r.tail = append(r.tail[:0], r.tail[len(r.tail)-tailBytes-1:]...)
	}
	r.tail = append(append(r.tail, line[:min(len(line), tailBytes/2)]...), '\n')
	if r.logged < r.logLimit {
		const decoration = 80 // the time and the attempt, which a flood of short lines is mostly made of
		r.Logger.Info(r.role + ": " + line)
		if r.logged += int64(len(line) + decoration); r.logged >= r.logLimit {
			r.Logger.Warn("The rest of the scripts' standard error is not logged; see " + conf.StderrLimit.Name)
		}
	}
	return nil
}

func parseCounter(order string) (group, name string, n int64, ok bool) {
	text, ok := strings.CutPrefix(order, "counter:")
	if !ok {
		return "", "", 0, false
	}
	group, text, _ = strings.Cut(strings.TrimSpace(text), ",")
	name, text, _ = strings.Cut(text, ",")
	n, err := strconv.ParseInt(text, 10, 64)
	return group, name, n, err == nil
}

// lastWords ends a failure's message. Its first line has the script's last, which is most often the cause.
func (r *report) lastWords() string {
	text := strings.TrimRight(string(r.tail), " \t\n")
	if len(text) > tailBytes {
		_, text, _ = strings.Cut(text[len(text)-tailBytes:], "\n")
	}
	switch at := strings.LastIndexByte(text, '\n'); {
	case text == "":
		return ""
	case at < 0:
		return ": " + text
	default:
		return fmt.Sprintf(": %s\nIts standard error ended:\n\t%s", text[at+1:], strings.ReplaceAll(text, "\n", "\n\t"))
	}
}
