package input

import (
	"compress/bzip2"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A decompressor reads every member of an archive.
type decompressor func(io.Reader) (io.ReadCloser, error)

// decompressorFor goes by a name's suffix, and returns nil for plain text.
// Other archives are refused, since counting their bytes as words helps no one.
func decompressorFor(name string) (decompressor, error) {
	switch suffix := strings.ToLower(filepath.Ext(name)); suffix {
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
	case ".deflate", ".snappy", ".lz4", ".lzo", ".xz", ".zip", ".7z", ".rar", ".tgz":
		return nil, fmt.Errorf("input %s: %s files are not supported; unpack it, or use gzip, bzip2 or zstd", name, suffix)
	}
	return nil, nil
}
