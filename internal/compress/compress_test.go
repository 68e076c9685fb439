package compress

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func numbers(size int) []byte {
	var text []byte
	for i := 0; len(text) < size; i++ {
		text = fmt.Appendf(text, "%d warp\n", i*i)
	}
	return text[:size]
}

func write(t *testing.T, w io.WriteCloser, text []byte, step int) {
	t.Helper()
	for piece := range slices.Chunk(text, step) {
		_, err := w.Write(piece)
		testkit.Must(t, err)
	}
	testkit.Must(t, w.Close())
}

func unpack(t *testing.T, name string, packed []byte) (string, error) {
	t.Helper()
	codec, err := Named(name)
	testkit.Must(t, err)
	text, err := io.ReadAll(codec.NewReader(bytes.NewReader(packed)))
	return string(text), err
}

func TestRoundTripWithTheSameBytesEachTime(t *testing.T) {
	for _, codec := range codecs {
		t.Run(codec.Name, func(t *testing.T) {
			usedWriter, usedReader := codec.NewWriter(nil), codec.NewReader(nil)
			for _, size := range []int{300_000, 0, 1, blockSize, 500} {
				text := numbers(size)
				var whole, pieces bytes.Buffer
				write(t, codec.NewWriter(&whole), text, 1<<20)
				usedWriter.Reset(&pieces)
				write(t, usedWriter, text, 777)
				if whole.Len() == 0 || !bytes.Equal(whole.Bytes(), pieces.Bytes()) {
					t.Fatalf("%d bytes pack to %d at once, and to another %d in pieces", size, whole.Len(), pieces.Len())
				}
				usedReader.Reset(io.MultiReader(&whole, &pieces))
				got, err := io.ReadAll(usedReader)
				testkit.Must(t, err)
				testkit.Equal(t, string(got), string(text)+string(text))
			}
		})
	}
}

func TestCoresPackOneStreamOfTheSameBytes(t *testing.T) {
	firstStream := map[string]func(io.Reader) (io.Reader, error){
		"deflate": func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) },
		"gzip": func(r io.Reader) (io.Reader, error) {
			z, err := gzip.NewReader(r)
			if err == nil {
				z.Multistream(false)
			}
			return z, err
		},
	}
	for name, open := range firstStream {
		codec, _ := Named(name)
		for _, size := range []int{0, 1, pieceSize - 1, pieceSize, 2 * pieceSize, 9*pieceSize + 5} {
			text := numbers(size)
			var alone bytes.Buffer
			write(t, codec.NewFileWriter(&alone, 1), text, 1<<30)
			for _, cores := range []int{2, 3, 16} {
				var shared bytes.Buffer
				write(t, codec.NewFileWriter(&shared, cores), text, 7777)
				testkit.Equal(t, shared.Bytes(), alone.Bytes())
			}
			r, err := open(&alone)
			testkit.Must(t, err)
			got, err := io.ReadAll(r)
			testkit.Must(t, err)
			testkit.Equal(t, string(got), string(text))
			testkit.Equal(t, alone.Len(), 0)
		}
		closed, file := io.Pipe()
		testkit.Must(t, closed.Close())
		w := codec.NewFileWriter(file, 2)
		_, err := w.Write(numbers(4 * pieceSize))
		testkit.Fails(t, err, "closed pipe")
		testkit.Fails(t, w.Close(), "closed pipe")
	}
}

func TestEveryCutIsAnError(t *testing.T) {
	type framing struct {
		codec  string
		writer func(io.Writer) io.WriteCloser
		// whole is a length at which the stream is complete, though empty.
		whole int
	}
	framings := []framing{
		{"snappy", func(w io.Writer) io.WriteCloser { return snappy.NewBufferedWriter(w) }, 10},
		{"lz4", func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) }, 0},
	}
	for _, codec := range codecs {
		framings = append(framings, framing{codec.Name, func(w io.Writer) io.WriteCloser { return codec.NewWriter(w) }, 0})
	}
	for _, f := range framings {
		var packed bytes.Buffer
		write(t, f.writer(&packed), numbers(400), 400)
		text, err := unpack(t, f.codec, packed.Bytes())
		testkit.Must(t, err)
		testkit.Equal(t, text, string(numbers(400)))
		for n := range packed.Len() {
			_, err := unpack(t, f.codec, packed.Bytes()[:n])
			if want := n != 0 && n != f.whole; errors.Is(err, ErrDamaged) != want || errors.Is(err, io.EOF) {
				t.Errorf("%s cut to %d of %d bytes: %v", f.codec, n, packed.Len(), err)
			}
		}
	}
}

func TestTheSourcesErrorIsNotDamage(t *testing.T) {
	for _, codec := range codecs {
		var packed bytes.Buffer
		write(t, codec.NewWriter(&packed), numbers(400), 400)
		for _, n := range []int{0, 9, packed.Len()} {
			_, err := io.ReadAll(codec.NewReader(io.MultiReader(bytes.NewReader(packed.Bytes()[:n]), iotest.ErrReader(io.ErrClosedPipe))))
			if !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, ErrDamaged) {
				t.Errorf("%s, failing after %d bytes: %v", codec.Name, n, err)
			}
		}
	}
}

func TestHadoopsFraming(t *testing.T) {
	const chunk = "\x00\x00\x00\x04\x02\x04a\n"
	text, err := unpack(t, "snappy", []byte("\x00\x00\x00\x04"+chunk+chunk+"\x00\x00\x00\x00"))
	testkit.Must(t, err)
	testkit.Equal(t, text, "a\na\n")
	for packed, want := range map[string]string{
		"\x00\x00\x00\x01" + chunk:          "corrupt",
		"\x7f\x00\x00\x00\x7f\xff\xff\xff":  "a chunk claims 2147483647 bytes",
		"\x82SNAPPY\x00\x00\x00\x00\x01...": "snappy-java",
	} {
		_, err := unpack(t, "snappy", []byte(packed))
		testkit.Fails(t, err, want)
	}
}

func TestARandomisedBlockIsNamed(t *testing.T) {
	_, err := unpack(t, "bzip2", []byte("BZh91AY&SY\x00\x00\x00\x00\x80"))
	testkit.Fails(t, err, "randomised block", "compress it again")
}

func TestLookingUp(t *testing.T) {
	for _, codec := range codecs {
		for _, name := range []string{codec.Name, codec.Class, strings.TrimPrefix(codec.Class, conf.CodecPackage)} {
			if got, err := Named(name); got != codec {
				t.Errorf("Named(%q) = %v, %v", name, got, err)
			}
		}
		if got, err := ForFile("in/a.txt" + strings.ToUpper(codec.Suffix)); got != codec {
			t.Errorf("ForFile for %s = %v, %v", codec.Suffix, got, err)
		}
	}
	_, err := Named("com.hadoop.compression.lzo.LzoCodec")
	testkit.Fails(t, err, "LzoCodec", "gzip")
	_, err = ForFile("a.tar.lz4")
	testkit.Fails(t, err, ".tar.lz4 files are not supported")
	if codec, err := ForFile("a.gz/part"); codec != nil || err != nil {
		t.Errorf("a plain file gives %v, %v", codec, err)
	}

	var settings conf.Settings
	testkit.Equal(t, ForOutput(&settings) == nil, true)
	settings.Set("mapred.output.compress", conf.Entry{Value: "true"})
	testkit.Equal(t, ForOutput(&settings).Suffix, ".deflate")
	settings.Set("mapred.output.compression.codec", conf.Entry{Value: "org.apache.hadoop.io.compress.GzipCodec"})
	testkit.Equal(t, ForOutput(&settings).Suffix, ".gz")
}

func FuzzBlocks(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02\x00\x00\x00\x04\x02\x04a\n"))
	f.Add([]byte("\x00\x00\x00\x02\x00\x00\x00\x03\x20a\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range []string{"snappy", "lz4"} {
			if _, err := unpack(t, name, data); err != nil && !errors.Is(err, ErrDamaged) {
				t.Fatal(err)
			}
			codec, _ := Named(name)
			var packed bytes.Buffer
			write(t, codec.NewWriter(&packed), data, 7)
			text, err := unpack(t, name, packed.Bytes())
			testkit.Must(t, err)
			testkit.Equal(t, text, string(data))
		}
	})
}
