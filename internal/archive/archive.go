// Package archive unpacks the tar and zip files that users ship, which it trusts in nothing.
package archive

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/klauspost/compress/gzip"
)

// Limits on what one archive unpacks to.
const (
	maxUnpackedBytes   = 16 << 30
	maxUnpackedEntries = 1_000_000
)

// climbsAfterName matches a path in which ".." follows a name, which "..." is too.
var climbsAfterName = regexp.MustCompile(`(?s)([^./]|\.\.\.).*/\.\.(/|$)`)

// An unpacker writes an archive's entries under a root that none can leave.
type unpacker struct {
	root           *os.Root
	seal           func(path string) error
	bytes, entries int64
	// Links are made last, so that no entry is written through one.
	links [][2]string
}

// Unpack unpacks a file of one of wire.ArchiveFormats into a new folder. Seal is called for each file written.
func Unpack(archive, format, dir string, seal func(path string) error) (err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	u := &unpacker{seal: seal}
	if u.root, err = os.OpenRoot(dir); err != nil {
		return err
	}
	defer u.root.Close() //nolint:errcheck // it was only a handle
	if format == ".zip" || format == ".jar" {
		err = u.zip(archive)
	} else {
		err = u.tar(archive, format != ".tar")
	}
	for _, link := range u.links {
		if err == nil {
			err = u.root.Symlink(link[1], link[0])
		}
	}
	// Only now can it be seen where a chain of links leads.
	for _, link := range u.links {
		_, statErr := u.root.Stat(link[0])
		// A link to nothing is harmless, unless it would climb once what it passes through exists.
		harmless := errors.Is(statErr, fs.ErrNotExist) && !climbsAfterName.MatchString(link[1])
		if err == nil && statErr != nil && !harmless {
			err = fmt.Errorf("the link %s, to %s, leads outside the archive's folder", link[0], link[1])
		}
	}
	return err
}

func (u *unpacker) tar(archive string, gzipped bool) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	var stream io.Reader = file
	if gzipped {
		if stream, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err = io.CopyN(io.Discard, stream, 1<<20) // gzip's checksum follows the padding
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		case err != nil:
		case header.Typeflag == tar.TypeXGlobalHeader:
		case header.Typeflag == tar.TypeLink:
			if err = u.admit(header.Name); err == nil {
				err = u.root.Link(header.Linkname, header.Name)
			}
		default:
			err = u.add(header.Name, header.FileInfo().Mode(), header.Linkname, entries)
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) zip(archive string) error {
	entries, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer entries.Close()
	for _, entry := range entries.File {
		content, err := entry.Open()
		var target []byte
		if err == nil && entry.Mode().Type() == fs.ModeSymlink {
			target, err = io.ReadAll(io.LimitReader(content, 4096))
		}
		if err == nil {
			err = errors.Join(u.add(entry.Name, entry.Mode(), string(target), content), content.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// admit counts an entry, and makes the folder that it goes in.
func (u *unpacker) admit(name string) error {
	if u.entries++; u.entries > maxUnpackedEntries {
		return fmt.Errorf("it has over %d entries", maxUnpackedEntries)
	}
	if !filepath.IsLocal(name) {
		return fmt.Errorf("the entry %q lies outside the archive's folder", name)
	}
	return u.root.MkdirAll(filepath.Dir(filepath.Clean(name)), 0o700)
}

func (u *unpacker) add(name string, mode fs.FileMode, target string, content io.Reader) error {
	if err := u.admit(name); err != nil {
		return err
	}
	switch name = filepath.Clean(name); mode.Type() {
	case fs.ModeDir:
		return u.root.MkdirAll(name, 0o700)
	case fs.ModeSymlink:
		u.links = append(u.links, [2]string{name, target})
		return nil
	case 0:
		return u.write(name, content)
	}
	return fmt.Errorf("the entry %q is not a file, a folder or a link", name)
}

func (u *unpacker) write(name string, content io.Reader) error {
	_ = u.root.Remove(name) // a later entry replaces an earlier one
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	n, err := io.Copy(file, io.LimitReader(content, maxUnpackedBytes-u.bytes+1))
	if u.bytes += n; u.bytes > maxUnpackedBytes {
		err = fmt.Errorf("it unpacks to over %d GiB", maxUnpackedBytes>>30)
	}
	// The name is local, and no link exists yet, so the plain path is safe.
	return errors.Join(err, file.Close(), u.seal(filepath.Join(u.root.Name(), name)))
}
