package shuffle

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/klauspost/compress/s2"
)

// ErrDamaged means that sorted records were not read back as they were written.
var ErrDamaged = errors.New("spilled records fail their checksum")

// A cursor reads the records of one segment.
type cursor struct {
	key, values []byte
	count       int // of the values
	// repeats says that the record is known to have the key of the one before.
	repeats bool

	records  []byte // what remains of the current block
	ahead    []byte // read, and not yet checked
	buffer   []byte
	unpacked []byte // room for a compressed block's records
	spool    *spool
	offset   int64 // of the first byte not yet read
	end      int64
}

// next moves to the next record, and reports whether there is one.
func (c *cursor) next() (bool, error) {
	if len(c.records) == 0 {
		if len(c.ahead) == 0 && c.offset == c.end {
			return false, nil
		}
		if err := c.nextBlock(); err != nil {
			return false, err
		}
	}
	b := c.records
	if len(b) < 2 {
		return false, c.spool.store.explain(ErrDamaged)
	}
	keyLen, valueLen, header := uint64(b[0]), uint64(b[1]), 2
	if keyLen|valueLen >= 0x80 {
		var n int
		keyLen, header = binary.Uvarint(b)
		if header > 0 {
			valueLen, n = binary.Uvarint(b[header:])
		}
		if n <= 0 {
			return false, c.spool.store.explain(ErrDamaged)
		}
		header += n
	}
	b = b[header:]
	// A right checksum does not vouch for the process that wrote an imported block.
	if c.repeats = keyLen == 0 && c.key != nil; keyLen > 0 {
		if keyLen--; keyLen > uint64(len(b)) {
			return false, c.spool.store.explain(ErrDamaged)
		}
		c.key, b = b[:keyLen], b[keyLen:]
	}
	if valueLen > uint64(len(b)) {
		return false, c.spool.store.explain(ErrDamaged)
	}
	c.values, c.records = b[:valueLen], b[valueLen:]
	var size int
	if size, c.count = measure(c.values); size == 0 || size < len(c.values) {
		return false, c.spool.store.explain(ErrDamaged)
	}
	return true, nil
}

func (c *cursor) nextBlock() error {
	if err := c.need(blockHeader); err != nil {
		return err
	}
	size := blockHeader + int(binary.LittleEndian.Uint32(c.ahead[1:]))
	packed := c.ahead[0]&packedBlock != 0
	if c.ahead[0]&^packedBlock != formatVersion || size == blockHeader {
		return c.spool.store.explain(ErrDamaged)
	}
	if err := c.need(size); err != nil {
		return err
	}
	sum := binary.LittleEndian.Uint32(c.ahead[5:])
	c.key, c.records, c.ahead = nil, c.ahead[blockHeader:size], c.ahead[size:]
	if crc32.Checksum(c.records, castagnoli) != sum {
		return c.spool.store.explain(ErrDamaged)
	}
	if !packed {
		return nil
	}
	n, err := s2.DecodedLen(c.records)
	if err == nil && n <= len(c.unpacked) {
		if c.records, err = s2.Decode(c.unpacked, c.records); err == nil {
			return nil
		}
	}
	return c.spool.store.explain(ErrDamaged)
}

// need makes ahead hold at least n bytes.
func (c *cursor) need(n int) error {
	if len(c.ahead) >= n {
		return nil
	}
	left := int64(len(c.ahead)) + c.end - c.offset
	if int64(n) > left {
		return c.spool.store.explain(ErrDamaged)
	}
	// What is in memory is read where it lies, so only a block that straddles two chunks is copied.
	at := c.offset - int64(len(c.ahead))
	if b := c.spool.lying(at, left); len(b) >= n {
		c.ahead, c.offset = b, at+int64(len(b))
		return nil
	} else if b != nil {
		left = int64(n)
	}
	if n > len(c.buffer) {
		c.buffer = make([]byte, n)
	}
	buffer := c.buffer[:min(int64(len(c.buffer)), left)]
	unread := buffer[copy(buffer, c.ahead):]
	err := c.spool.read(unread, c.offset)
	c.offset += int64(len(unread))
	c.ahead = buffer
	return err
}
