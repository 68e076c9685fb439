// Package console prints log lines in Hadoop's form, and on a terminal keeps a
// status line below them.
package console

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"
)

// A Console is a stream of messages for a person. It is safe for concurrent use.
type Console struct {
	w     io.Writer
	level slog.Level
	// asHadoop has each line name a logger, and allows no status line.
	asHadoop bool

	mu     sync.Mutex // guards w and status
	status string
}

// With StyleVariable set to HadoopStyle, lines are as the tools that run the hadoop command parse them.
const (
	StyleVariable = "BOBBIN_LOG_STYLE"
	HadoopStyle   = "hadoop"
)

// attemptEnd matches what those tools want on a line of its own.
var attemptEnd = regexp.MustCompile(`^(Task Id : \S+ Status : [A-Z]+) `)

// New returns a console that prints messages of the named level and above.
func New(w io.Writer, level string) *Console {
	c := &Console{w: w, asHadoop: os.Getenv(StyleVariable) == HadoopStyle}
	_ = c.level.UnmarshalText([]byte(level)) // a bad name leaves info, and is reported with the other settings
	return c
}

// Logger returns a logger that prints on the console.
func (c *Console) Logger() *slog.Logger { return slog.New(handler{console: c}) }

// Width returns the columns that a status line may fill, or 0 if there can be none.
func (c *Console) Width() int {
	if c.level > slog.LevelInfo || c.asHadoop || os.Getenv("TERM") == "dumb" {
		return 0
	}
	return max(Columns(c.w)-1, 0)
}

// Columns returns the width of w if it is a terminal, and otherwise 0.
func Columns(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok {
		return 0
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	if err == nil && columns == 0 { // a terminal that was never told its size
		return 80
	}
	return max(columns, 0)
}

// SetStatus replaces the status line, which is ASCII and fits Width. "" removes it.
func (c *Console) SetStatus(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if line != c.status {
		c.write("\r" + line + strings.Repeat(" ", max(len(c.status)-len(line), 0)) + "\r")
		c.status = line
	}
}

func (c *Console) print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status != "" {
		text = "\r" + strings.Repeat(" ", len(c.status)) + "\r" + text + c.status + "\r"
	}
	c.write(text)
}

// write ignores failure: there is nowhere left to report it, and the job should go on.
func (c *Console) write(text string) { _, _ = io.WriteString(c.w, text) }

// Safe escapes the control characters in s, but for tab and line feed, so that
// a file's name or a record cannot command the terminal.
func Safe(s string) string {
	unsafe := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if unsafe(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

type handler struct {
	console *Console
	group   string // ends with a dot
	attrs   string
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.console.level }

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.attrs += h.format(attr)
	}
	return h
}

func (h handler) WithGroup(name string) slog.Handler {
	h.group += name + "."
	return h
}

func (h handler) Handle(_ context.Context, record slog.Record) error {
	if h.console.asHadoop {
		record.Message = "mapreduce.Job: " + attemptEnd.ReplaceAllString(record.Message, "$1\n")
	}
	line := fmt.Sprintf("%s %v %s", record.Time.Format("2006-01-02 15:04:05,000"), record.Level, record.Message)
	record.Attrs(func(attr slog.Attr) bool {
		line += h.format(attr)
		return true
	})
	h.console.print(Safe(line+h.attrs) + "\n")
	return nil
}

func (h handler) format(attr slog.Attr) string {
	value := attr.Value.Resolve().String()
	if value == "" || strings.ContainsAny(value, " \t\n\"") {
		value = strconv.Quote(value)
	}
	return " " + h.group + attr.Key + "=" + value
}
