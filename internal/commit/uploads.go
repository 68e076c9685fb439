package commit

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// uploads is staging on S3, which has no rename. Each part is a multipart upload
// to its final key, which no reader sees until publishing completes it:
//
//	.bobbin-staging-1-XXXX/
//		live                   the output's name; no part is started or closed without it
//		ATTEMPT.PART.upload    the record of an upload, by which any process can complete or abort it
//		plan                   what publishing will do, written before it changes anything
//	OUTPUT/.bobbin-staging-1-claim    made by a conditional write, and there while a job publishes
type uploads struct {
	*Staging
	bucket *storage.S3
}

const (
	liveName     = "live"
	planName     = "plan"
	claimName    = lockedPrefix + "claim"
	recordSuffix = ".upload"
	maxRecord    = 1 << 30
)

// author marks what this job writes.
func (u uploads) author() string { return storage.Base(u.Dir) }

func (u uploads) save(name string, value any, exclusive bool) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// Masters of one job share its name, and must not take another's exclusive write for their own.
	return u.bucket.WriteObject(u.path(name), rand.Text(), text, exclusive)
}

func (u uploads) load(name string, into any) error {
	text, err := u.bucket.ReadObject(u.path(name), maxRecord)
	if err == nil {
		if err = json.Unmarshal(text, into); err != nil {
			return fmt.Errorf("%s is damaged: %w", u.path(name), err)
		}
	}
	return err
}

// open makes the staging folder.
func (u uploads) open() error { return u.save(liveName, u.output, false) }

func (u uploads) checkLive() error {
	_, err := u.bucket.Author(u.path(liveName))
	return err
}

func (u uploads) create(part Part) (storage.Writer, error) {
	return u.start(part.Name, part.staged())
}

// recording is held while a record is written that the folder's discarder may miss.
var recording sync.RWMutex

// Settle is for a process that is about to end. It waits a little for uploads that are being
// recorded, which only this process could clear up, and lets no more begin.
func Settle() {
	settled := make(chan struct{})
	go func() {
		recording.Lock()
		close(settled)
	}()
	select {
	case <-settled:
	case <-time.After(5 * time.Second):
	}
}

func (u uploads) start(name, staged string) (*recordedUpload, error) {
	recording.RLock()
	defer recording.RUnlock()
	if err := u.checkLive(); err != nil {
		return nil, err
	}
	w := &recordedUpload{uploads: u, record: staged + recordSuffix, upload: storage.Upload{Path: u.outputPath(name)}}
	err := u.save(w.record, w.upload, false) // for a death that comes before the upload's ID is known
	if err == nil {
		w.UploadWriter, w.upload, err = u.bucket.StartUpload(w.upload.Path, u.author()+"/"+rand.Text())
	}
	if err != nil {
		return nil, err
	}
	if err := w.note(); err != nil { // before it stores a byte
		w.Abort()
		return nil, err
	}
	return w, nil
}

// A recordedUpload is a part that is being written.
type recordedUpload struct {
	*storage.UploadWriter
	uploads uploads
	upload  storage.Upload
	record  string
	closed  bool
}

// note writes the record. Whoever discards the folder removes "live" and then lists
// it, so either that listing has the record, or this finds that it must clear up itself.
func (w *recordedUpload) note() error {
	if err := w.uploads.save(w.record, w.upload, false); err != nil {
		return err
	}
	return w.uploads.checkLive()
}

func (*recordedUpload) Sync() error { return nil }

func (w *recordedUpload) Close() (err error) {
	w.upload, err = w.Finish()
	recording.RLock()
	defer recording.RUnlock()
	if err == nil {
		err = w.note()
	}
	if err != nil {
		w.Abort()
	}
	w.closed = true
	return err
}

func (w *recordedUpload) Abort() {
	if !w.closed && w.UploadWriter.Abort() == nil { // or else the record stays, for whoever discards the folder
		_ = w.uploads.bucket.Delete(w.uploads.Dir, w.record)
	}
	w.closed = true
}

// uploadOf returns the finished upload of a part.
func (u uploads) uploadOf(part Part) (upload storage.Upload, err error) {
	if err := u.load(part.staged()+recordSuffix, &upload); err != nil {
		return upload, err
	}
	if upload.Size != part.Size || len(upload.Tags) == 0 {
		return upload, fmt.Errorf("%s has %d bytes, where its task wrote %d", part.Name, upload.Size, part.Size)
	}
	return upload, nil
}

func (u uploads) holds(part Part) bool {
	_, err := u.uploadOf(part)
	return err == nil
}

func (u uploads) plan() (folder uint64, err error) { return 0, u.checkLive() }

func (u uploads) discard() error {
	// A sweep knows only the folder, which says whose it is.
	u.Staging = &Staging{FS: u.FS, Dir: u.Dir}
	err := u.load(liveName, &u.output)
	if err == nil && u.output != "" {
		err = u.resolve()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := u.bucket.Delete(u.Dir, liveName); err != nil {
		return err
	}
	objects, err := u.bucket.Keys(u.Dir)
	if err != nil {
		return err
	}
	return storage.EachAtOnce(objects, func(object storage.Entry) error {
		var upload storage.Upload
		// In a scratch folder, other jobs' records lie further down.
		if strings.HasSuffix(object.Name, recordSuffix) && u.load(object.Name, &upload) == nil && storage.Contains(storage.Dir(u.Dir), upload.Path) {
			if err := u.abort(upload); err != nil {
				return err
			}
		}
		return u.bucket.Delete(u.Dir, object.Name)
	})
}

// abort aborts a recorded upload. If the record has no ID, it is any at that path that is
// still empty, unless another job is writing the same output, and might own one.
func (u uploads) abort(upload storage.Upload) error {
	if upload.ID != "" {
		return u.bucket.AbortUpload(upload)
	}
	// They store nothing, so a user who may not list them loses nothing.
	empty, _ := u.bucket.EmptyUploads(upload.Path)
	if len(empty) == 0 {
		return nil
	}
	siblings, err := u.bucket.List(storage.Dir(u.Dir), storage.StagingPrefix)
	if err != nil {
		return err
	}
	for _, sibling := range siblings {
		other := uploads{&Staging{Dir: storage.Join(storage.Dir(u.Dir), sibling.Name)}, u.bucket}
		if err := other.load(liveName, &other.output); !errors.Is(err, fs.ErrNotExist) && (err != nil || other.output != "" && storage.Contains(other.outputPath(), upload.Path)) {
			return nil
		}
	}
	return storage.EachAtOnce(empty, u.bucket.AbortUpload)
}
