package resourcemanager

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"path/filepath"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/content"
	"github.com/bobbin-mr/bobbin/resourcemanager/replica"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// A saved snapshot is a tar file. Each name ends in the SHA-256 of its file, and
// the state comes last, so that one which is damaged or cut short is noticed:
//
//	bobbin-1/content/USER/DIGEST    1 is the version of this layout
//	bobbin-1/state/AUTHORITY/DIGEST
const backupRoot = "bobbin-1"

type chunkWriter func(*wire.Chunk) error

func (send chunkWriter) Write(p []byte) (int, error) {
	return len(p), rpc.SendChunks(bytes.NewReader(p), send)
}

func (adminService) SaveSnapshot(ctx context.Context, _ *wire.Empty, stream *connect.ServerStream[wire.Chunk]) error {
	c, items := callerOf(ctx), map[state.Item]bool{}
	c.mu.Lock()
	data, err := c.state.Marshal()
	for _, app := range c.state.Apps {
		for _, item := range app.Items() {
			items[item] = item.Digest != app.Secrets
		}
	}
	c.mu.Unlock()
	buffered := bufio.NewWriterSize(chunkWriter(stream.Send), wire.ChunkSize)
	archive := tar.NewWriter(buffered)
	add := func(name string, size int64, from io.Reader) error {
		err := archive.WriteHeader(&tar.Header{Name: path.Join(backupRoot, name), Size: size, Mode: 0o600, ModTime: time.Now()})
		if err == nil {
			_, err = io.Copy(archive, from)
		}
		return err
	}
	for item, wanted := range items {
		if !wanted || err != nil {
			continue
		}
		file, missing := c.content.open(ctx, item)
		if missing != nil { // a running job's account has just been replaced
			continue
		}
		size, _ := file.Seek(0, io.SeekEnd) // a failure shows as a file that is too short
		err = errors.Join(add(path.Join("content", item.User, item.Digest), size, io.NewSectionReader(file, 0, size)), file.Close())
	}
	if err == nil && ctx.Err() == nil {
		err = add(fmt.Sprintf("state/%s/%x", c.Bundle.Cluster, sha256.Sum256(data)), int64(len(data)), bytes.NewReader(data))
	}
	if ctx.Err() != nil {
		return rpc.Ended(ctx)
	}
	return errors.Join(err, archive.Close(), buffered.Flush())
}

// Restore makes an empty data folder the first of a cluster with a saved snapshot's state.
func Restore(settings *conf.Settings, logger *slog.Logger, snapshot io.Reader) error {
	return refound(settings, logger, func(d *daemon.Daemon, store *content.Store) (*state.State, error) {
		if replica.HasStore(d) {
			return nil, fmt.Errorf("the data folder %s has a log; move it away, or name an empty one with -D %s=DIR", d.Dir, conf.DataDir.Name)
		}
		s, err := unpackSnapshot(d, store, tar.NewReader(snapshot))
		if err != nil {
			return nil, fmt.Errorf("the snapshot cannot be restored: %w", err)
		}
		return s, nil
	})
}

func unpackSnapshot(d *daemon.Daemon, store *content.Store, archive *tar.Reader) (*state.State, error) {
	for {
		header, err := archive.Next()
		if err != nil {
			return nil, fmt.Errorf("it is cut short, or is not one that -saveSnapshot wrote (%w)", err)
		}
		switch name := strings.Split(header.Name, "/"); {
		case len(name) != 4 || name[0] != backupRoot:
			return nil, fmt.Errorf("it holds %.80q, which %w", header.Name, state.ErrLater)
		case name[1] == "content":
			if _, err := store.Put(state.Item{User: name[2], Digest: name[3]}, archive); err != nil {
				return nil, err
			}
		case name[2] != d.Bundle.Cluster:
			return nil, errors.New("it is of another cluster than this bundle is")
		default:
			data, err := io.ReadAll(archive)
			if err != nil || fmt.Sprintf("%x", sha256.Sum256(data)) != name[3] {
				return nil, errors.New("its state is damaged or cut short")
			}
			return state.Unmarshal(data)
		}
	}
}

// Recover makes a stopped member the first of a cluster with the state that it has.
func Recover(settings *conf.Settings, logger *slog.Logger) error {
	return refound(settings, logger, func(d *daemon.Daemon, _ *content.Store) (*state.State, error) {
		if !replica.HasStore(d) || d.Lineage() == nil {
			return nil, fmt.Errorf("the data folder %s has never been part of a cluster; name another with -D %s=DIR", d.Dir, conf.DataDir.Name)
		}
		return replica.ReadState(d)
	})
}

func refound(settings *conf.Settings, logger *slog.Logger, read func(*daemon.Daemon, *content.Store) (*state.State, error)) error {
	d, err := daemon.OpenStopped(daemon.ResourceManager, settings, logger)
	if err != nil {
		return err
	}
	defer d.Close()
	store, err := content.Open(filepath.Join(d.Dir, contentDir))
	if err != nil {
		return err
	}
	s, err := read(d, store)
	if err != nil {
		return err
	}
	unfinished := len(s.Active)
	s.NewEpoch(time.Now().UnixMilli(), store.Has)
	if err := rewindAudit(d, s); err != nil {
		return err
	}
	aside, err := replica.Refound(d, s)
	if err != nil {
		return err
	}
	if aside != "" {
		logger.Info("The earlier log is kept in " + aside)
	}
	logger.Info(fmt.Sprintf("%s now has the cluster's %d applications, of which %d had not ended and have been failed. "+
		"Start this resource manager, and the others on empty folders", d.Dir, len(s.Apps), unfinished))
	return nil
}
