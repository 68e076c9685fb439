package commit

import "github.com/bobbin-mr/bobbin/internal/storage"

// nowhere is the staging of the zero Target, for a job that has no output. It drops what is written.
type nowhere struct{}

func (n nowhere) create(Part) (storage.Writer, error) { return n, nil }
func (nowhere) holds(Part) bool                       { return true }
func (nowhere) plan() (uint64, error)                 { return 0, nil }
func (nowhere) rollForward(Target, Manifest) error    { return nil }
func (nowhere) discard() error                        { return nil }

func (nowhere) Write(p []byte) (int, error) { return len(p), nil }
func (nowhere) Sync() error                 { return nil }
func (nowhere) Close() error                { return nil }
func (nowhere) Abort()                      {}
