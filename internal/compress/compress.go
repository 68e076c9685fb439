// Package compress is the table of Hadoop's compression codecs.
//
// Readers and writers leave no goroutine waiting and hold nothing but memory, so
// one may be dropped at any point. Both can be reset, because a SequenceFile may
// compress each value as a stream of its own.
package compress

import (
	"bufio"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// A Codec is a way to compress a stream.
type Codec struct {
	// Name is the short name, as settings give it, and Class is Hadoop's.
	Name, Class string
	// Suffix ends the name of a file, and has its dot.
	Suffix string

	otherSuffix string
	decoder     func() decoder
	encoder     func() Writer
	framing     *framing // if it is deflate within that
}

// A decoder starts on a stream that is not empty. Each call ends the use of
// the last one's result, so that they can share buffers.
type decoder func(*bufio.Reader) (io.Reader, error)

var codecs = []*Codec{
	{"gzip", conf.CodecPackage + "GzipCodec", ".gz", "", gzipDecoder, gzipEncoder, gzipFraming},
	{"bzip2", conf.CodecPackage + "BZip2Codec", ".bz2", "", bzip2Decoder, bzip2Encoder, nil},
	{"zstd", conf.CodecPackage + "ZStandardCodec", ".zst", ".zstd", zstdDecoder, zstdEncoder, nil},
	{"deflate", conf.CodecPackage + "DefaultCodec", ".deflate", "", zlibDecoder, zlibEncoder, zlibFraming},
	{"snappy", conf.CodecPackage + "SnappyCodec", ".snappy", ".sz", snappyDecoder, snappyEncoder, nil},
	{"lz4", conf.CodecPackage + "Lz4Codec", ".lz4", "", lz4Decoder, lz4Encoder, nil},
}

// Named returns the codec with a short name or a Hadoop class name.
func Named(name string) (*Codec, error) {
	short, err := conf.ParseCodec(name)
	if err != nil {
		return nil, fmt.Errorf("the codec %.200q is not supported: %w", name, err)
	}
	return codecs[slices.IndexFunc(codecs, func(c *Codec) bool { return c.Name == short })], nil
}

// ForOutput returns the codec of a job's output, or nil if it is not compressed.
func ForOutput(settings conf.Values) *Codec {
	if !conf.CompressOutput.Get(settings) {
		return nil
	}
	codec, _ := Named(conf.OutputCodec.Get(settings)) // the settings have been checked
	return codec
}

// ForFile goes by a name's suffix, and returns nil for a plain file. Other
// archives are refused, since counting their bytes as words helps no one.
func ForFile(name string) (*Codec, error) {
	name = strings.ToLower(name)
	suffix := path.Ext(name)
	i := slices.IndexFunc(codecs, func(c *Codec) bool { return suffix != "" && (suffix == c.Suffix || suffix == c.otherSuffix) })
	switch {
	case i >= 0 && strings.HasSuffix(name, ".tar"+suffix):
		suffix = ".tar" + suffix
	case i >= 0:
		return codecs[i], nil
	case !slices.Contains([]string{".lzo", ".lzo_deflate", ".xz", ".zip", ".7z", ".rar", ".tgz", ".tar"}, suffix):
		return nil, nil
	}
	return nil, fmt.Errorf("%s files are not supported; unpack it, or compress each file on its own, with gzip or zstd for example", suffix)
}

// A Writer compresses. Its output depends on the bytes written, and not on how
// they were divided among calls.
type Writer interface {
	io.Writer
	// Close ends the stream, which may be empty, and leaves the destination open.
	Close() error
	// Reset starts a new stream.
	Reset(io.Writer)
}

// NewWriter returns a Writer to w.
func (c *Codec) NewWriter(w io.Writer) Writer {
	encoder := c.encoder()
	encoder.Reset(w)
	return encoder
}

// NewFileWriter is NewWriter for a stream that may be long. It packs gzip and
// deflate on up to so many cores, whose number does not change the bytes.
func (c *Codec) NewFileWriter(w io.Writer, cores int) io.WriteCloser {
	if c.framing == nil {
		return c.NewWriter(w)
	}
	return newPiecewise(c.framing, w, cores)
}
