package driver

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/sidefile"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// An upload is a file of an application, with where its bytes come from: a path,
// data, or if it has neither the cluster's own executable.
type upload struct {
	*wire.File
	path      string
	data      []byte
	isProgram bool // it is a Go executable
}

func (u upload) open(use func(io.ReadSeeker) error) error {
	if u.path == "" {
		return use(bytes.NewReader(u.data))
	}
	file, err := os.Open(u.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > wire.MaxItem {
		return cmp.Or(err, fmt.Errorf("%s is not a regular file of up to %d GiB", u.path, wire.MaxItem>>30))
	}
	return use(file)
}

// identify sets the upload's digest. Hashing a program would be a quarter of a
// small job's work, so its digest is remembered, for as long as its time, its size
// and its first bytes, which hold Go's own hash of it, stay the same.
func (u upload) identify(r io.ReadSeeker) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(r, 32<<10)); err != nil {
		return err
	}
	info, statErr := storage.Local{}.Stat(u.path)
	cache, cacheErr := os.UserCacheDir()
	remember := u.isProgram && statErr == nil && cacheErr == nil
	note, facts := filepath.Join(cache, "bobbin", "digests", fmt.Sprintf("%.8x", sha256.Sum256([]byte(u.path)))), fmt.Sprintf("%v %x ", info.Version, hash.Sum(nil))
	if text, _ := os.ReadFile(note); remember {
		if digest, ok := strings.CutPrefix(string(text), facts); ok && wire.IsDigest(digest) {
			u.Digest = digest
			return nil
		}
	}
	_, err := io.Copy(hash, r)
	if u.Digest = hex.EncodeToString(hash.Sum(nil)); remember && err == nil && os.MkdirAll(filepath.Dir(note), 0o700) == nil {
		_ = storage.WriteFile(note, []byte(facts+u.Digest)) // the next job can hash it again
	}
	return err
}

// store puts on the leader those of the files that it lacks, and sets their digests.
func (c *Conn) store(ctx context.Context, spec *wire.ApplicationSpec, uploads []upload) error {
	known := new(wire.Digests)
	for _, u := range uploads {
		if u.path == "" {
			continue
		}
		if err := u.open(u.identify); err != nil {
			return err
		}
		known.Digests = append(known.Digests, u.Digest)
	}
	missing, err := rpc.Unary(ctx, c.Cluster, Patience, wire.NewContentServiceClient, wire.ContentServiceClient.Missing, known)
	if err != nil {
		return Classify(err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, u := range uploads {
		group.Go(func() error {
			switch {
			case u.path == "" && u.data == nil:
				stored, err := rpc.Unary(ctx, c.Cluster, Patience, wire.NewContentServiceClient, wire.ContentServiceClient.PutBobbin, &wire.Empty{})
				u.Digest, spec.Platform = stored.GetDigest(), stored.GetPlatform()
				return err
			case u.path != "" && !slices.Contains(missing.Digests, u.Digest):
				return nil
			}
			return u.open(func(r io.ReadSeeker) (err error) {
				u.Digest, err = c.Cluster.Put(ctx, Patience, r)
				return err
			})
		})
	}
	return Classify(group.Wait())
}

// errUncertain is wrapped by the error of a submission that the cluster may have taken.
var errUncertain = errors.New("it is not known whether the cluster took it")

// submit stores an application's files, and submits it.
func (c *Conn) submit(ctx context.Context, request *wire.SubmitRequest, uploads []upload) (status *wire.ApplicationStatus, err error) {
	for _, u := range uploads {
		request.Spec.Files = append(request.Spec.Files, u.File)
	}
	if _, err := proto.Marshal(request); err != nil {
		return nil, fmt.Errorf("a command's arguments and environment, and names and keys, must be UTF-8: %w", err)
	}
	// A leader that falls between the two steps takes the files with it.
	for try := 0; try == 0 || connect.CodeOf(err) == connect.CodeDataLoss && try < 3; try++ {
		if err := c.store(ctx, request.Spec, uploads); err != nil {
			return nil, err
		}
		// Once it is on its way the answer is awaited, so that a job is never left running unknown.
		status, err = Call(context.WithoutCancel(ctx), c, wire.ClientServiceClient.Submit, request)
	}
	if errors.Is(err, rpc.ErrUnreachable) {
		return nil, fmt.Errorf("submitting %s, %w: %w", request.Application, errUncertain, err)
	}
	return status, err
}

// ownExecutable returns the upload of this program for nodes of the given platforms,
// and its platform. Foreign is called if this build cannot run on them.
func ownExecutable(file *wire.File, platforms []string, foreign func(path, platform string) (upload, error)) (upload, string, error) {
	path, err := os.Executable()
	if err != nil || len(platforms) == 0 || slices.Contains(platforms, wire.Platform) {
		return upload{File: file, path: path, isProgram: true}, wire.Platform, err
	}
	u, err := foreign(path, platforms[0])
	u.File = file
	return u, platforms[0], err
}

// isBobbin reports whether this program is the bobbin command, which the cluster has a build of.
func isBobbin() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && info.Path == "github.com/bobbin-mr/bobbin/cmd/bobbin"
}

func shipped(files *sidefile.Set) (uploads []upload) {
	for _, f := range files.Files {
		uploads = append(uploads, upload{File: &wire.File{Name: f.Name, Archive: f.Archive}, path: f.Path})
	}
	return uploads
}
