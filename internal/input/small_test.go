package input

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// farAway holds files whose one line is their name, and takes a second to answer.
type farAway struct {
	storage.FS
	opened *atomic.Int64
}

type slowFile struct {
	io.Reader
	io.ReaderAt
	io.Closer
}

func (f farAway) OpenSection(path string, _ storage.Version, _, _ int64) (storage.Reader, error) {
	f.opened.Add(1)
	if time.Sleep(time.Second); path == "s3://gone" {
		return nil, errors.New("it was removed")
	}
	text := strings.NewReader(path)
	return slowFile{text, text, io.NopCloser(nil)}, nil
}

func TestSmallRemoteFilesAreFetchedSideBySide(t *testing.T) {
	const size = int64(len("s3://0000"))
	for memory, atOnce := range map[int64]int{1 << 20: maxFetches, 4 * size: 4, size: 0} {
		synctest.Test(t, func(t *testing.T) {
			fsys := farAway{opened: new(atomic.Int64)}
			splits := make([]Split, 161)
			for i := range splits {
				path := fmt.Sprintf("s3://%04d", i)
				if i == len(splits)-1 {
					path = "s3://gone"
				}
				splits[i] = Split{File: &File{FS: fsys, Name: path, Path: path, Size: size, Tag: "1"}, Length: size}
			}
			r, start := NewReader(t.Context(), settingsOf()), time.Now()
			defer r.Expect(splits, memory)()
			for i, split := range splits {
				var got []string
				err := r.Read(split, func() error {
					Lines(r, func(l line) bool { got = append(got, l.Text); return true })
					return nil
				})
				if synctest.Wait(); fsys.opened.Load() > int64(i+1+atOnce) {
					t.Fatalf("%d files opened for the first %d", fsys.opened.Load(), i+1)
				}
				if split.Path == "s3://gone" {
					testkit.Fails(t, err, "s3://gone", "it was removed")
					break
				}
				testkit.Must(t, err)
				testkit.Equal(t, got, []string{split.Path})
			}
			testkit.Equal(t, time.Since(start), time.Duration((len(splits)+atOnce)/(atOnce+1))*time.Second)
		})
	}
}
