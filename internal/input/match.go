package input

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// IsPattern reports whether a path that does not exist is to be taken as a pattern.
func IsPattern(typed string) bool { return strings.ContainsAny(typed, globChars) }

// Matches are what a pattern matches.
type Matches struct {
	// Base is the folders that exist as typed, and Pattern the rest.
	Base, Pattern string
	// Names are within Base, in order and with slashes.
	Names []string
	// Known describes those of the names that need not be asked about.
	Known map[string]*storage.Info
}

// Match matches a pattern as a job does, but keeps hidden names and leaves folders unread.
func Match(fsys storage.FS, typed string) (m Matches, err error) {
	l := lister{fs: fsys}
	m.Base, m.Pattern = l.splitGlob(typed)
	pattern := manyStars.ReplaceAllString(m.Pattern, "$1$2")
	if !doublestar.ValidatePattern(pattern) {
		return m, nil
	}
	root, err := fsys.RealPath(m.Base)
	if err != nil {
		return m, err
	}
	var options []doublestar.GlobOption
	if IsDeep(pattern) {
		options = append(options, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	}
	m.Names, m.Known, err = glob(fsys, root, pattern, options...)
	return m, err
}
