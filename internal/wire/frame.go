package wire

import (
	"fmt"
	"strings"
	"time"
)

// A LogFrame gives logs the frame that the yarn command gives them.
type LogFrame struct{ container, file string }

// Before returns what goes before a piece of a log.
func (f *LogFrame) Before(container, node, file string, length int64, modified time.Time) string {
	if *f == (LogFrame{container, file}) {
		return ""
	}
	foot, title := f.End(), fmt.Sprintf("Container: %s on %s", container, node)
	*f = LogFrame{container, file}
	return fmt.Sprintf("%s%s\nLogAggregationType: LOCAL\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%d\nLogContents:\n",
		foot, title, strings.Repeat("=", len(title)), file, modified.Format(time.RubyDate), length)
}

// End returns what follows the last piece.
func (f *LogFrame) End() string {
	if f.file == "" {
		return ""
	}
	return fmt.Sprintf("\nEnd of LogType:%s\n%s\n\n", f.file, strings.Repeat("*", 71))
}
