package input

import (
	"compress/bzip2"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A decompressor reads every member of an archive.
type decompressor func(io.Reader) (io.ReadCloser, error)

// decompressorFor goes by a name's suffix, and returns nil for plain text.
// Other archives are refused, since counting their bytes as words helps no one.
func decompressorFor(name string) (decompressor, error) {
	suffix := strings.ToLower(filepath.Ext(name))
	if strings.EqualFold(filepath.Ext(name[:len(name)-len(filepath.Ext(name))]), ".tar") && slices.Contains([]string{".gz", ".bz2", ".zst", ".zstd"}, suffix) {
		suffix = ".tar" + suffix
	}
	switch suffix {
	case ".gz":
		return func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }, nil
	case ".bz2":
		return func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }, nil
	case ".zst", ".zstd":
		return func(r io.Reader) (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		}, nil
	case ".deflate", ".snappy", ".lz4", ".lzo", ".xz", ".zip", ".7z", ".rar", ".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.zst", ".tar.zstd":
		return nil, fmt.Errorf("input %s: %s files are not supported; unpack it, or compress each text file with gzip, bzip2 or zstd", name, suffix)
	}
	return nil, nil
}
