package compress

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"
	"time"

	bzip2writer "github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// The errors that this file drops are those of invalid options.

func gzipDecoder() decoder {
	var z gzip.Reader
	return func(r *bufio.Reader) (io.Reader, error) { return &z, z.Reset(r) }
}

type gzipWriter struct{ *gzip.Writer }

func gzipEncoder() Writer { return gzipWriter{gzip.NewWriter(nil)} }

func (g gzipWriter) Reset(w io.Writer) {
	g.Writer.Reset(w)
	g.ModTime = time.Unix(0, 0) // which the format reads as no time
}

// randomised is the error for a kind of block that bzip2 itself stopped writing in 1999.
const randomised = bzip2.StructuralError("deprecated randomized files")

func bzip2Decoder() decoder {
	return func(r *bufio.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }
}

type bzip2Writer struct{ *bzip2writer.Writer }

func bzip2Encoder() Writer {
	w, _ := bzip2writer.NewWriter(nil, &bzip2writer.WriterConfig{Level: bzip2writer.BestCompression})
	return bzip2Writer{w}
}

func (b bzip2Writer) Reset(w io.Writer) { _ = b.Writer.Reset(w) }

func zstdDecoder() decoder {
	z, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	return func(r *bufio.Reader) (io.Reader, error) { return z, z.Reset(r) }
}

func zstdEncoder() Writer {
	// The window is the zstd command's. The library's own would cost each open file 16 MiB.
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20), zstd.WithZeroFrames(true))
	return w
}

// A zlibReader reads on from one stream into the next, as Hadoop does.
type zlibReader struct {
	source *bufio.Reader
	stream io.Reader
}

func zlibDecoder() decoder {
	var z zlibReader
	return func(r *bufio.Reader) (io.Reader, error) {
		z.source = r
		return &z, z.start()
	}
}

func (z *zlibReader) start() (err error) {
	if used, ok := z.stream.(zlib.Resetter); ok {
		return used.Reset(z.source, nil)
	}
	z.stream, err = zlib.NewReader(z.source)
	return err
}

func (z *zlibReader) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if n, err = z.stream.Read(p); errors.Is(err, io.EOF) {
			if _, err = z.source.Peek(1); err == nil {
				err = unexpected(z.start())
			}
		}
	}
	return n, err
}

func zlibEncoder() Writer { return zlib.NewWriter(nil) }
