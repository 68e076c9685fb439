// Package audit is one resource manager's copy of the audit log: a line of JSON
// for each record, in order, in two files that take turns.
//
//	audit.log      the latest lines
//	audit.log.1    those before them
//
// Records are committed through Raft, and the state keeps the latest. The files
// are filled from that, so they need no sync, and a member that has been away
// or has had a full disk catches up. Its Go API is not stable.
package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Version is the format of a line.
const Version = 1

const current, previous = "audit.log", "audit.log.1"

// A Tail is the latest lines of the log.
type Tail interface {
	// After returns the lines that follow the one with a number.
	After(number uint64) [][]byte
}

// A Log is safe for concurrent use.
type Log struct {
	dir   string
	limit int64 // of each file

	mu   sync.Mutex // guards what follows, and the files' names
	last uint64     // the number of the last line
	torn bool       // the file may end in part of a line
}

// Open returns the log in a folder, whose files together may hold so many bytes.
func Open(dir string, limit int64) (*Log, error) {
	l := &Log{dir: dir, limit: limit / 2, torn: true}
	return l, l.Each(nil, func(r *wire.AuditRecord) error {
		l.last = r.Number
		return nil
	})
}

// Last returns the number of the last record in the files.
func (l *Log) Last() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// Extend writes the lines that the files lack.
func (l *Log) Extend(tail Tail) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for lines := tail.After(l.last); len(lines) > 0; {
		n, err := l.write(lines)
		if lines = lines[n:]; err == nil && len(lines) > 0 {
			err = os.Rename(filepath.Join(l.dir, current), filepath.Join(l.dir, previous))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// write appends as many lines as fit. The file is opened each time, so that an operator may move it away.
func (l *Log) write(lines [][]byte) (n int, err error) {
	file, err := os.OpenFile(filepath.Join(l.dir, current), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	var text []byte
	if end := []byte{0}; err == nil && l.torn && size > 0 {
		if _, err = file.ReadAt(end, size-1); end[0] != '\n' {
			text = []byte{'\n'}
		}
	}
	if err != nil {
		return 0, err
	}
	for ; n < len(lines) && (size+int64(len(text)+len(lines[n])) < l.limit || size == 0 && n == 0); n++ {
		text = append(append(text, lines[n]...), '\n')
	}
	written, err := file.Write(text)
	l.torn = err != nil
	for line := range bytes.Lines(text[:written]) {
		l.last = max(l.last, parse(line).GetNumber())
	}
	return n, err
}

// parse returns nil for a line that is torn or damaged.
func parse(line []byte) *wire.AuditRecord {
	record := new(wire.AuditRecord)
	if json.Unmarshal(line, record) != nil {
		return nil
	}
	return record
}

// checkVersion refuses a line of a later format, which would otherwise be misread or pass for a damaged one.
func (l *Log) checkVersion(line []byte) error {
	var head struct{ Version uint32 }
	if json.Unmarshal(line, &head) == nil && head.Version > Version {
		return fmt.Errorf("the audit log in %s has a line of version %d, and this build reads version %d; run the build that wrote it, or a later one", l.dir, head.Version, Version)
	}
	return nil
}

// Each visits the records in order: those in the files, and then those that only the tail has, unless that is nil.
func (l *Log) Each(tail Tail, visit func(*wire.AuditRecord) error) error {
	files, err := l.open()
	for _, file := range files {
		defer file.Close()
	}
	var last uint64
	take := func(line []byte) {
		record := parse(line)
		if err == nil && record.GetVersion() != Version {
			err = l.checkVersion(line)
		}
		if err == nil && record.GetNumber() > last {
			last, err = record.Number, visit(record)
		}
	}
	for _, file := range files {
		for lines, failure := bufio.NewReader(file), error(nil); err == nil && failure == nil; {
			var line []byte
			if line, failure = lines.ReadBytes('\n'); failure != nil && !errors.Is(failure, io.EOF) {
				return failure
			}
			take(line)
		}
	}
	if tail != nil {
		for _, line := range tail.After(last) {
			take(line)
		}
	}
	return err
}

// open opens both files at one moment, the older first.
func (l *Log) open() (files []*os.File, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range []string{previous, current} {
		if file, err := os.Open(filepath.Join(l.dir, name)); err == nil {
			files = append(files, file)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return files, err
		}
	}
	return files, nil
}

// SetAside gives the files a suffix, for when the cluster goes back to a time before their last record.
func (l *Log) SetAside(suffix string) (err error) {
	for _, name := range []string{previous, current} {
		if failure := os.Rename(filepath.Join(l.dir, name), filepath.Join(l.dir, name+suffix)); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
