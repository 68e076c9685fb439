package sidefile

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Pack replaces each folder that has been fetched with an archive, which is how a cluster takes one.
func (s *Set) Pack(settings *conf.Settings) error {
	for i, f := range s.Files {
		if info, err := os.Stat(f.Path); err == nil && info.IsDir() {
			if err := s.pack(settings, storage.Local{}, f.Path, i); err != nil {
				return fmt.Errorf("the side file %s: %w", f.Path, err)
			}
		}
	}
	return nil
}

func (s *Set) pack(settings *conf.Settings, fsys storage.FS, dir string, number int) error {
	s.Files[number].Archive = ".tar"
	return s.store(settings, number, func(to io.Writer) error {
		p := &packer{fsys: fsys, to: tar.NewWriter(to)}
		if err := p.addFolder(dir, ".", nil); err != nil {
			return err
		}
		return p.to.Close()
	})
}

// A packer follows links, since what they lead to may not be on the nodes. It
// records no times or owners, so that a cluster knows a folder that it already has.
type packer struct {
	fsys  storage.FS
	to    *tar.Writer
	bytes int64
}

// addFolder is given the real paths of the folders that this one is within.
func (p *packer) addFolder(dir, name string, within []string) error {
	resolved, err := p.fsys.RealPath(dir)
	if err != nil {
		return err
	} else if slices.Contains(within, resolved) {
		return fmt.Errorf("%s leads back to %s, which holds it", dir, resolved)
	}
	entries, err := p.fsys.List(dir, "")
	if err != nil {
		return err
	}
	if err := p.to.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o700}); err != nil {
		return err
	}
	for _, entry := range entries {
		from, to, info := storage.Join(resolved, entry.Name), path.Join(name, entry.Name), entry.Info
		if info.Mode.Type() == fs.ModeSymlink {
			info, err = p.fsys.Stat(from)
		}
		switch {
		case err != nil:
		case info.Mode.IsDir():
			err = p.addFolder(from, to, append(within, resolved))
		default:
			err = p.addFile(from, to, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) addFile(from, name string, info storage.Info) error {
	if !info.Mode.IsRegular() {
		return fmt.Errorf("%s is neither a file nor a folder", from)
	}
	if p.bytes += info.Size; p.bytes > wire.MaxItem {
		return fmt.Errorf("it holds over %d GiB", wire.MaxItem>>30)
	}
	err := p.to.WriteHeader(&tar.Header{Name: name, Size: info.Size, Mode: 0o700})
	if err == nil {
		err = storage.CopyTo(p.to, p.fsys, from)
	}
	if errors.Is(err, tar.ErrWriteTooLong) || err == nil && p.to.Flush() != nil {
		return fmt.Errorf("%s %w", from, storage.ErrChanged)
	}
	return err
}
