package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

// Scheme implements FS.
func (*S3) Scheme() string { return "s3a" }

// objectInfo gives the modes that Hadoop gives. Times are in whole seconds, which is all that some replies have.
func objectInfo(object minio.ObjectInfo) Info {
	modified := object.LastModified.Truncate(time.Second).UnixNano()
	return Info{
		Mode: 0o666, Mine: true, Owner: osUser(), Group: osUser(), Replication: 1, BlockSize: LocalBlockSize, Accessed: modified,
		Size: object.Size, Modified: modified, Tag: strings.Trim(object.ETag, `"`),
	}
}

func prefixInfo() Info {
	return Info{Mode: fs.ModeDir | 0o777, Mine: true, Owner: osUser(), Group: osUser()}
}

// prefixOf returns how the keys in a folder start.
func prefixOf(dir string) string { return strings.TrimPrefix(keyOf(dir)+"/", "/") }

func (s *S3) head(path string) (object minio.ObjectInfo, err error) {
	err = s.call("stat", path, func(ctx context.Context, c minio.Core, key string) (err error) {
		object, err = c.StatObject(ctx, s.config.bucket, key, minio.StatObjectOptions{})
		return err
	})
	return object, err
}

// pages lists the keys in a folder that start with prefix, until visit returns false.
func (s *S3) pages(dir, prefix, delimiter string, size int, visit func(minio.ListBucketV2Result) bool) error {
	for token := ""; ; {
		var page minio.ListBucketV2Result
		err := s.call("list", dir, func(_ context.Context, c minio.Core, _ string) (err error) {
			page, err = c.ListObjectsV2(s.config.bucket, prefixOf(dir)+prefix, "", token, delimiter, size)
			return err
		})
		if err != nil || !visit(page) || !page.IsTruncated {
			return err
		}
		token = page.NextContinuationToken
	}
}

const pageSize = 1000

// firstKeys returns up to two of a folder's keys, at any depth.
func (s *S3) firstKeys(dir string) (keys []string, err error) {
	err = s.pages(dir, "", "", 2, func(page minio.ListBucketV2Result) bool {
		for _, object := range page.Contents {
			keys = append(keys, object.Key)
		}
		return len(keys) < 2
	})
	return keys, err
}

// Stat implements FS.
func (s *S3) Stat(path string) (Info, error) {
	var headErr error
	if keyOf(path) != "" {
		var object minio.ObjectInfo
		if object, headErr = s.head(path); headErr == nil {
			return objectInfo(object), nil
		}
		// A denial has no text, and may be of the key alone and not of what lies below it.
		if !errors.Is(headErr, fs.ErrNotExist) && !errors.Is(headErr, fs.ErrPermission) {
			return Info{}, headErr
		}
	}
	keys, err := s.firstKeys(path)
	if err == nil && len(keys) == 0 {
		err = headErr
	}
	if err != nil {
		return Info{}, err
	}
	return prefixInfo(), nil
}

// List implements FS.
func (s *S3) List(dir, prefix string) (entries []Entry, err error) {
	marked := false
	err = s.pages(dir, prefix, "/", pageSize, func(page minio.ListBucketV2Result) bool {
		for _, object := range page.Contents {
			if name := strings.TrimPrefix(object.Key, prefixOf(dir)); name == "" {
				marked = true
			} else if folder, ok := strings.CutSuffix(name, "/"); ok {
				entries = append(entries, Entry{folder, prefixInfo()})
			} else {
				entries = append(entries, Entry{name, objectInfo(object)})
			}
		}
		for _, folder := range page.CommonPrefixes {
			entries = append(entries, Entry{strings.TrimSuffix(strings.TrimPrefix(folder.Prefix, prefixOf(dir)), "/"), prefixInfo()})
		}
		return true
	})
	if err == nil && len(entries) == 0 && !marked && prefix == "" {
		err = s.checkFolder(dir)
	}
	for _, entry := range entries {
		if entry.Name == "" || entry.Name == "." || entry.Name == ".." {
			return nil, pathError("list", dir, fmt.Errorf("it holds keys that start %q, which no path can name; rename them", prefixOf(dir)+entry.Name+"/"))
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries, err
}

func (s *S3) checkFolder(dir string) error {
	info, err := s.Stat(dir)
	if err == nil && !info.Mode.IsDir() {
		return pathError("stat", dir, syscall.ENOTDIR)
	}
	return err
}

// Keys returns every object below a folder, named by the rest of its key.
func (s *S3) Keys(dir string) (objects []Entry, err error) {
	err = s.pages(dir, "", "", pageSize, func(page minio.ListBucketV2Result) bool {
		for _, object := range page.Contents {
			objects = append(objects, Entry{strings.TrimPrefix(object.Key, prefixOf(dir)), objectInfo(object)})
		}
		return true
	})
	return objects, err
}

// EachAtOnce calls do for the items, as many at a time as suits a remote file system, and returns the first error.
func EachAtOnce[T any](items []T, do func(T) error) error {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(requestsAtOnce)
	for _, item := range items {
		if ctx.Err() == nil {
			group.Go(func() error { return do(item) })
		}
	}
	return group.Wait()
}

// Delete removes those objects of a folder that exist, named as by Keys. The folder may vanish with them.
func (s *S3) Delete(dir string, names ...string) error {
	return EachAtOnce(names, func(name string) error {
		err := s.call("remove", Join(dir, name), func(ctx context.Context, c minio.Core, _ string) error {
			return c.RemoveObject(ctx, s.config.bucket, prefixOf(dir)+name, minio.RemoveObjectOptions{})
		})
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// RealPath implements FS. It does not ask whether the path exists.
func (s *S3) RealPath(path string) (string, error) {
	return "s3a://" + s.config.bucket + within(path), nil
}

// IsMountPoint implements FS.
func (*S3) IsMountPoint(dir string) bool { return keyOf(dir) == "" }

// checkAbsent returns an error unless nothing is at a path.
func (s *S3) checkAbsent(op, path string) error {
	_, err := s.Stat(path)
	if err == nil {
		return pathError(op, path, syscall.EEXIST)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Mkdir implements FS.
func (s *S3) Mkdir(dir string, _ fs.FileMode) error {
	if err := cmp.Or(s.checkAbsent("mkdir", dir), s.checkFolder(Dir(dir))); err != nil {
		return err
	}
	return s.mark(dir)
}

// MkdirAll implements FS.
func (s *S3) MkdirAll(dir string) error {
	for there := dir; ; there = Dir(there) {
		switch err := s.checkFolder(there); {
		case err == nil && there == dir:
			return nil
		case err == nil || errors.Is(err, fs.ErrPermission) && there != dir: // a user may have rights below a prefix alone
			return s.mark(dir)
		case !errors.Is(err, fs.ErrNotExist) || keyOf(there) == "":
			return err
		}
	}
}

// mark makes the key that keeps a folder in being.
func (s *S3) mark(dir string) error {
	return s.call("mkdir", dir, func(ctx context.Context, c minio.Core, _ string) error {
		return s.put(ctx, c, prefixOf(dir), strings.NewReader(""), s.putOptions(""))
	})
}

// keepParent keeps a folder from vanishing with the last thing in it.
func (s *S3) keepParent(path string) error {
	err := s.checkFolder(Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		err = s.mark(Dir(path))
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// Remove implements FS.
func (s *S3) Remove(path string) error {
	info, err := s.Stat(path)
	if err == nil && info.Mode.IsDir() {
		var keys []string
		if keys, err = s.firstKeys(path); err == nil && !slices.Equal(keys, []string{prefixOf(path)}) {
			err = pathError("remove", path, syscall.ENOTEMPTY)
		}
	}
	if err != nil {
		return err
	}
	if info.Mode.IsDir() {
		err = s.Delete(path, "")
	} else {
		err = s.Delete(Dir(path), Base(path))
	}
	return cmp.Or(err, s.keepParent(path))
}

// objectsAt returns the object at a path, or those below it, named by what their keys add to the path's.
func (s *S3) objectsAt(path string) ([]Entry, error) {
	if keyOf(path) == "" {
		return nil, pathError("remove", path, errRoot)
	}
	info, err := s.Stat(path)
	if err != nil || !info.Mode.IsDir() {
		return []Entry{{"", info}}, err
	}
	objects, err := s.Keys(path)
	for i := range objects {
		objects[i].Name = "/" + objects[i].Name
	}
	return objects, err
}

func (s *S3) removeObjects(path string, objects []Entry) error {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = Base(path) + object.Name
	}
	return cmp.Or(s.Delete(Dir(path), names...), s.keepParent(path))
}

// RemoveAll implements FS.
func (s *S3) RemoveAll(path string) error {
	objects, err := s.objectsAt(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return s.removeObjects(path, objects)
}

// Rename implements FS.
func (s *S3) Rename(from, to string) error {
	objects, err := s.objectsAt(from)
	if err == nil {
		err = cmp.Or(s.checkAbsent("rename", to), s.checkFolder(Dir(to)))
	}
	if err == nil && strings.HasPrefix(keyOf(to), prefixOf(from)) {
		err = syscall.EINVAL
	}
	if err == nil {
		err = EachAtOnce(objects, func(object Entry) error { return s.copyObject(from, to, object) })
	}
	if err == nil {
		err = s.removeObjects(from, objects)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: Cause(err)}
	}
	return nil
}

// maxCopy is the most that one request can copy.
const maxCopy = 5 << 30

func (s *S3) copyObject(from, to string, object Entry) error {
	return s.call("copy", from, func(ctx context.Context, c minio.Core, key string) (err error) {
		source := minio.CopySrcOptions{Bucket: s.config.bucket, Object: key + object.Name, MatchETag: object.Tag}
		target := minio.CopyDestOptions{Bucket: s.config.bucket, Object: keyOf(to) + object.Name, Encryption: s.encryption}
		switch {
		case strings.HasSuffix(object.Name, "/") && object.Size == 0:
			err = s.put(ctx, c, target.Object, strings.NewReader(""), s.putOptions(""))
		case object.Size > maxCopy:
			_, err = c.ComposeObject(ctx, target, source)
		default:
			_, err = c.Client.CopyObject(ctx, target, source)
		}
		return err
	})
}

// Chmod implements FS.
func (*S3) Chmod(string, fs.FileMode) error { return errors.ErrUnsupported }

// Exchange implements FS.
func (*S3) Exchange(_, _ string) error { return errors.ErrUnsupported }

// SyncDir implements FS.
func (*S3) SyncDir(string) error { return nil }
