package sequence

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/bobbin-mr/bobbin/internal/compress"
)

// syncInterval is Hadoop's.
const syncInterval = 100 << 10

// A Writer writes a file.
//
// Hadoop draws the sync marker at random. Here it is a hash of what precedes the
// first sync, so that the same records give the same file. A constant would not
// do, since a value may itself be a SequenceFile.
type Writer struct {
	to        io.Writer
	header    Header
	started   bool
	blockSize int
	// run is the records since the last sync, or a block.
	run []byte

	packer   compress.Writer
	packed   bytes.Buffer
	sections [4][]byte
	inBlock  int
}

// newWriter returns a Writer, whose blocks, if it has any, hold about blockSize bytes unpacked.
func newWriter(to io.Writer, h Header, blockSize int) *Writer {
	w := &Writer{to: to, header: h, blockSize: blockSize}
	if h.Codec == nil {
		w.header.Blocks = false
	} else {
		w.packer = h.Codec.NewWriter(nil)
	}
	return w
}

// Write adds a record.
func (w *Writer) Write(key, value []byte) (err error) {
	// The margin is for the rest of a block, and for what does not compress.
	if size := len(key) + len(value); size > maxRecord/2 {
		return fmt.Errorf("a record of %d bytes is too large for a SequenceFile, which takes %d", size, maxRecord/2)
	}
	if w.header.Blocks {
		s := &w.sections
		s[0], s[1] = appendVInt(s[0], int64(len(key))), append(s[1], key...)
		s[2], s[3] = appendVInt(s[2], int64(len(value))), append(s[3], value...)
		if w.inBlock++; max(len(s[1])+len(s[3]), w.inBlock) >= w.blockSize {
			return w.writeBlock()
		}
		return nil
	}
	if w.packer != nil {
		if value, err = w.pack(value); err != nil {
			return err
		}
	}
	w.run = binary.BigEndian.AppendUint32(w.run, uint32(len(key)+len(value)))
	w.run = append(append(binary.BigEndian.AppendUint32(w.run, uint32(len(key))), key...), value...)
	if len(w.run) >= syncInterval {
		return w.writeRun()
	}
	return nil
}

// Close writes what is left, and leaves the destination open.
func (w *Writer) Close() error {
	switch {
	case w.inBlock > 0:
		return w.writeBlock()
	case len(w.run) > 0 || !w.started:
		return w.writeRun()
	}
	return nil
}

func (w *Writer) pack(plain []byte) ([]byte, error) {
	w.packed.Reset()
	w.packer.Reset(&w.packed)
	_, err := w.packer.Write(plain)
	err = errors.Join(err, w.packer.Close())
	return w.packed.Bytes(), err
}

func (w *Writer) writeBlock() error {
	w.run, w.inBlock = appendVInt(w.run, int64(w.inBlock)), 0
	for i, section := range w.sections {
		packed, err := w.pack(section)
		if err != nil {
			return err
		}
		w.run, w.sections[i] = appendText(w.run, packed), section[:0]
	}
	return w.writeRun()
}

func (w *Writer) writeRun() error {
	sync := w.header.sync[:]
	before := sync
	if !w.started {
		sum := sha256.Sum256(w.run)
		copy(sync[copy(sync, escape):], sum[:])
		if before = append(w.header.append(nil), sum[:markerSize]...); w.header.Blocks && len(w.run) > 0 {
			before = append(before, sync...)
		}
		w.started = true
	}
	if bytes.Contains(w.run, sync) {
		return errors.New("a record holds a SequenceFile that starts with the same records as this one, so readers could not tell the two apart")
	}
	_, err := w.to.Write(before)
	if err == nil {
		_, err = w.to.Write(w.run)
	}
	w.run = w.run[:0]
	return err
}
