package commit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A plan is how an output is published on S3. Carrying it out can be repeated from
// any point. Since _SUCCESS too is an upload, which can be completed only once and
// never after it is aborted, a master that wakes late can make nothing appear.
type plan struct {
	Parts   []storage.Upload
	Success storage.Upload
	// Old is what the output held, if it is being replaced.
	Old map[string]storage.Version
}

func (u uploads) outputPath(names ...string) string {
	return storage.Join(storage.Join(storage.Dir(u.Dir), u.output), names...)
}

// wrote reports whether this job wrote the object of that name in the output.
func (u uploads) wrote(name string) (bool, error) {
	author, err := u.bucket.Author(u.outputPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	job, _, _ := strings.Cut(author, "/")
	return job == u.author(), err
}

func (u uploads) rollForward(t Target, m Manifest) error {
	done, err := u.wrote(successMarker)
	if err == nil && !done {
		var p plan
		if p, err = u.decide(t, m.Parts); err == nil {
			err = u.carryOut(p)
		}
	}
	if err != nil {
		if errors.Is(u.checkLive(), fs.ErrNotExist) { // no one is left to clear what came too late
			_, _ = u.release(), u.discard()
		}
		if errors.Is(err, ErrExists) {
			return err
		}
		return fmt.Errorf("publishing the output %s: %w", t.Name, err)
	}
	// What is left if these fail goes with the staging folder. The second spares that a request for each part.
	_ = u.release()
	_ = storage.EachAtOnce(m.Parts, func(part Part) error { return u.bucket.Delete(u.Dir, part.staged()+recordSuffix) })
	return nil
}

// decide claims the output, and returns the plan: an earlier master's, or else a new one.
func (u uploads) decide(t Target, parts []Part) (p plan, err error) {
	if err := u.checkLive(); errors.Is(err, fs.ErrNotExist) {
		return p, fmt.Errorf("the finished output is neither there nor in %s: it has been removed", u.Dir)
	}
	err = u.bucket.WriteObject(u.outputPath(claimName), u.author(), []byte(u.Dir+"\n"), true)
	if errors.Is(err, fs.ErrExist) {
		return p, t.claimed()
	} else if err != nil {
		return p, err
	}
	if err := u.load(planName, &p); !errors.Is(err, fs.ErrNotExist) {
		return p, err
	}
	if p, err = u.draft(t, parts); err == nil {
		err = u.save(planName, p, true)
	}
	var other plan
	if err != nil && u.load(planName, &other) == nil { // another master was quicker
		return other, nil
	}
	return p, err
}

func (u uploads) draft(t Target, parts []Part) (p plan, err error) {
	objects, err := u.bucket.Keys(t.Path)
	if err != nil {
		return p, err
	}
	p.Old = map[string]storage.Version{}
	for _, object := range objects {
		p.Old[object.Name] = object.Version
	}
	// The job may have run for hours, so look again at what is there.
	delete(p.Old, claimName)
	if info, err := u.bucket.Stat(t.Path); len(p.Old) > 0 || err == nil && !info.Mode.IsDir() {
		if _, err := t.check(); err != nil {
			return p, err
		}
	}
	var mu sync.Mutex
	err = storage.EachAtOnce(parts, func(part Part) error {
		upload, err := u.uploadOf(part)
		mu.Lock()
		defer mu.Unlock()
		p.Parts = append(p.Parts, upload)
		return err
	})
	if err != nil {
		return p, err
	}
	success, err := u.start(successMarker, successMarker+"."+rand.Text())
	if err != nil {
		return p, err
	}
	err = success.Close()
	p.Success = success.upload
	return p, err
}

func (u uploads) carryOut(p plan) error {
	unmarked, err := u.removeOld(p, func(name string) bool { return name == successMarker })
	if err == nil {
		err = storage.EachAtOnce(p.Parts, u.bucket.CompleteUpload)
	}
	if err != nil {
		return err
	}
	kept := map[string]bool{successMarker: true}
	for _, part := range p.Parts {
		kept[strings.TrimPrefix(part.Path, u.outputPath()+"/")] = true
	}
	if _, err := u.removeOld(p, func(name string) bool { return !kept[name] }); err != nil {
		return err
	}
	err = u.bucket.CompleteUpload(p.Success)
	// The request to remove the old _SUCCESS may have been so late that it took another
	// master's new one. Completing the parts again shows whether they are all still there.
	if unmarked && errors.Is(err, fs.ErrNotExist) && len(p.Parts) > 0 && storage.EachAtOnce(p.Parts, u.bucket.CompleteUpload) == nil {
		return u.bucket.WriteObject(p.Success.Path, p.Success.Author, nil, true)
	}
	return err
}

// removeOld removes those of the chosen objects that are still the old output's, and reports whether there were any.
func (u uploads) removeOld(p plan, chosen func(name string) bool) (bool, error) {
	if len(p.Old) == 0 {
		return false, nil
	}
	objects, err := u.bucket.Keys(u.outputPath())
	if err != nil {
		return false, err
	}
	var names []string
	for _, object := range objects {
		if old, ok := p.Old[object.Name]; ok && old == object.Version && chosen(object.Name) {
			names = append(names, object.Name)
		}
	}
	if slices.Contains(names, successMarker) { // which is alike in any two outputs of one second
		if done, err := u.wrote(successMarker); done || err != nil {
			return false, err
		}
	}
	if held, err := u.wrote(claimName); !held {
		return false, err
	}
	return len(names) > 0, u.bucket.Delete(u.outputPath(), names...)
}

func (u uploads) release() error {
	if held, err := u.wrote(claimName); !held {
		return err
	}
	return u.bucket.Delete(u.outputPath(), claimName)
}

// resolve ends what a job that is over had begun to publish. A new output is taken
// back. One that has begun to replace another is finished, which is the only way to a whole one.
func (u uploads) resolve() error {
	if held, err := u.wrote(claimName); !held {
		return err
	}
	var p plan
	err := u.load(planName, &p)
	if _, replaces := p.Old[successMarker]; err == nil && replaces {
		if err = u.carryOut(p); errors.Is(err, fs.ErrNotExist) { // an upload has expired
			err = u.undo(p)
		}
	} else if err == nil {
		err = u.undo(p)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the output %s is half published: %w", u.outputPath(), err)
	}
	return u.release()
}

func (u uploads) undo(p plan) error {
	if err := u.bucket.AbortUpload(p.Success); err != nil {
		return err
	}
	if done, err := u.wrote(successMarker); done || err != nil {
		return err
	}
	return storage.EachAtOnce(p.Parts, func(part storage.Upload) error {
		name, inside := strings.CutPrefix(part.Path, u.outputPath()+"/")
		if !inside {
			return fmt.Errorf("%s is damaged", u.path(planName))
		}
		if err := u.bucket.AbortUpload(part); err != nil {
			return err
		}
		if ours, err := u.wrote(name); !ours {
			return err
		}
		return u.bucket.Delete(u.outputPath(), name)
	})
}

func (t Target) claimed() error {
	return fmt.Errorf("output directory %s %w: another job is publishing it, or died as it did; if that job is over, remove the folder", t.Name, ErrExists)
}
