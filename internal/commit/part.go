package commit

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A Part is a closed file that one attempt offers for the output.
type Part struct {
	Attempt ids.Attempt
	// Name is its path within the output, with slashes.
	Name string
	Size int64
}

// staged returns the part's name in the staging folder, which has no sub-folders,
// so that nothing which writes a part can make a missing staging folder again.
func (p Part) staged() string {
	if strings.Contains(p.Name, "/") || len(p.Name) > maxElement-50 {
		return fmt.Sprintf("%v.%.16x", p.Attempt, sha256.Sum256([]byte(p.Name)))
	}
	return p.Attempt.String() + "." + p.Name
}

// The most bytes in a part's name, and between its slashes. S3 allows a whole key 1,024.
const (
	maxName    = 768
	maxElement = 255
)

// SkippedFolder is where an output lists the bad input that its job skipped.
const SkippedFolder = "_skipped"

// checkName says why a part cannot have the name, if it cannot.
func checkName(name string) error {
	refuse := func(reason string) error {
		return fmt.Errorf("an output file cannot be named %.200q: %s", name, reason)
	}
	switch {
	case len(name) > maxName:
		return refuse(fmt.Sprintf("it has over %d bytes", maxName))
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, `\`):
		return refuse("it must be UTF-8, with no control character or backslash")
	}
	for element := range strings.SplitSeq(strings.TrimPrefix(name, SkippedFolder+"/"), "/") {
		switch {
		case element == "" || element == "." || element == "..":
			return refuse(`it must be a path within the output, with no empty step, "." or ".."`)
		case element[0] == '.' || element[0] == '_':
			return refuse("a name that starts with . or _ is hidden from the jobs that read it")
		case len(element) > maxElement:
			return refuse(fmt.Sprintf("a step of it has over %d bytes", maxElement))
		}
	}
	return nil
}

// A PartWriter writes a part. Give it large writes.
type PartWriter struct {
	part    Part
	file    storage.Writer
	staging *Staging
}

// Create starts a part, which must be closed or aborted. An attempt may have many
// open. If the staging folder is gone, the job is over or has another master, and Create fails.
func (s *Staging) Create(attempt ids.Attempt, name string) (*PartWriter, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	w := &PartWriter{part: Part{Attempt: attempt, Name: name}, staging: s}
	var err error
	if w.file, err = s.method().create(w.part); err != nil {
		return nil, w.explain(err)
	}
	return w, nil
}

// Write implements io.Writer.
func (w *PartWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if w.part.Size += int64(n); err != nil {
		return n, w.explain(err)
	}
	return n, nil
}

// Close finishes the part.
func (w *PartWriter) Close() (Part, error) {
	var err error
	if w.staging.Durable && w.part.Size > 0 {
		err = w.file.Sync()
	}
	if err = errors.Join(err, w.file.Close()); err != nil {
		return Part{}, w.explain(err)
	}
	return w.part, nil
}

// Abort gives the part up. It does nothing after Close, so it may be deferred.
func (w *PartWriter) Abort() { w.file.Abort() }

func (w *PartWriter) explain(err error) error {
	return fmt.Errorf("writing %s at byte offset %d, in %s: %w", w.part.Name, w.part.Size, w.staging.Dir, storage.Cause(err))
}
