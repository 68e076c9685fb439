package fsshell

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin-mr/bobbin/internal/compress"
	"github.com/bobbin-mr/bobbin/internal/sequence"
)

// glimpse is how much -head and -tail print.
const glimpse = 1024

// read passes use a file's bytes, which end with an error once the command is interrupted.
func (s *shell) read(i item, use func(io.Reader) error) error {
	if i.isDir() {
		return i.fail(syscall.EISDIR)
	}
	file, err := i.fs.OpenSection(i.path, i.Version, 0, i.Size)
	if err != nil {
		return i.fail(err)
	}
	defer file.Close() //nolint:errcheck // nothing was written
	return use(source{s.ctx, file, i})
}

// A source says which file its errors are about.
type source struct {
	ctx  context.Context
	from io.Reader
	item item
}

func (s source) Read(p []byte) (int, error) {
	if err := context.Cause(s.ctx); err != nil {
		return 0, s.item.fail(err)
	}
	n, err := s.from.Read(p)
	if err != io.EOF { //nolint:errorlint // one that is wrapped is no clean end
		err = s.item.fail(err)
	}
	return n, err
}

func (s *shell) print(r io.Reader) error {
	_, err := io.Copy(struct{ io.Writer }{s.out}, r) // without ReadFrom, which would keep the reader's error as its own
	return err
}

func (s *shell) cat(i item) error { return s.read(i, s.print) }

func (s *shell) printRange(i item, from, to int64) error {
	if i.isDir() {
		return syscall.EISDIR
	}
	file, err := i.fs.OpenSection(i.path, i.Version, from, to-from)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // nothing was written
	return s.print(source{s.ctx, io.NewSectionReader(file, from, to-from), i})
}

func (s *shell) head(i item) error { return s.printRange(i, 0, min(i.Size, glimpse)) }

func (s *shell) tail(i item) error {
	err := s.printRange(i, max(i.Size-glimpse, 0), i.Size)
	for err == nil && s.has("f") {
		if err = s.out.Flush(); err != nil {
			break
		}
		select {
		case <-s.ctx.Done():
			return nil
		case <-time.After(time.Duration(max(s.sleep, 1)) * time.Millisecond):
		}
		printed := i.Size
		if i.Info, err = i.fs.Stat(i.path); err == nil && i.Size > printed {
			err = s.printRange(i, printed, i.Size)
		}
	}
	return err
}

func (s *shell) text(i item) error {
	codec, err := compress.ForFile(i.name)
	if err != nil {
		return err
	}
	return s.read(i, func(r io.Reader) error {
		if codec != nil {
			r = codec.NewReader(r)
		}
		in := bufio.NewReaderSize(r, 64<<10)
		head, err := in.Peek(len(sequence.Magic) + 1)
		switch start := string(head); {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case strings.HasPrefix(start, "\x1f\x8b"):
			gzip, _ := compress.Named("gzip")
			return s.print(gzip.NewReader(in))
		case strings.HasPrefix(start, sequence.Magic):
			return s.printSequence(in)
		case start == "PAR1\x15" || strings.HasPrefix(start, "Obj\x01"):
			return errors.New("Parquet and Avro files cannot be printed") //nolint:staticcheck // a name
		}
		return s.print(in)
	})
}

func (s *shell) printSequence(in *bufio.Reader) error {
	header, err := sequence.ReadHeader(in)
	if err != nil {
		return err
	}
	printer, err := header.Printer()
	if err != nil {
		return err
	}
	r := sequence.NewReader(in, header, 0, math.MaxInt64)
	for r.Next() {
		key, value, err := printer(r)
		if err == nil {
			_, err = s.out.Write(append(append(append(append(s.out.AvailableBuffer(), key...), '\t'), value...), '\n'))
		}
		if err != nil {
			return err
		}
	}
	return r.Err()
}
