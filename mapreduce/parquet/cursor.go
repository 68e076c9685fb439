package parquet

import (
	"errors"
	"fmt"
	"io"
	"strings"

	pq "github.com/parquet-go/parquet-go"
)

// A cursor goes through the values of one column of a row group. A value's
// definition level says how much of its path is not null or empty, and its
// repetition level which list it continues, or 0 if it starts a row.
type cursor struct {
	column *pq.Column
	rows   *assembler
	pages  pq.Pages
	page   pq.Page
	values pq.ValueReader
	// unread is what is left of batch. Past the end or an error it is one null.
	unread []pq.Value
	batch  [128]pq.Value
	ended  bool
}

func (c *cursor) start(group pq.RowGroup) {
	c.close()
	c.rows.fail(guard(func() error {
		c.pages = group.ColumnChunks()[c.column.Index()].Pages()
		return nil
	}))
	c.unread, c.ended = nil, c.pages == nil
}

func (c *cursor) close() {
	pq.Release(c.page)
	if c.pages != nil {
		_ = c.pages.Close() // it only gives back buffers
	}
	c.pages, c.page, c.values = nil, nil, nil
}

// peek returns the next value, whose bytes last until the next call.
func (c *cursor) peek() *pq.Value {
	if len(c.unread) == 0 {
		c.refill()
	}
	return &c.unread[0]
}

func (c *cursor) next() *pq.Value {
	v := c.peek()
	if c.unread = c.unread[1:]; c.ended {
		c.damaged()
	}
	return v
}

func (c *cursor) damaged() {
	c.rows.fail(fmt.Errorf("the file is damaged: the values of %s do not match its rows", nameOf(c.column)))
}

func (c *cursor) refill() {
	if !c.ended {
		err := guard(c.readBatch)
		if c.ended = err != nil; c.ended && !errors.Is(err, io.EOF) {
			c.rows.fail(fmt.Errorf("in %s: %w", nameOf(c.column), err))
		}
	}
	if c.ended {
		c.unread = append(c.batch[:0], pq.Value{})
	}
}

func (c *cursor) readBatch() (err error) {
	for {
		if c.values != nil {
			n, err := c.values.ReadValues(c.batch[:])
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			} else if c.unread = c.batch[:n]; n > 0 {
				return nil
			}
		}
		pq.Release(c.page)
		c.page = nil
		if c.page, err = c.pages.ReadPage(); err != nil {
			return err
		}
		c.values = c.page.Values()
	}
}

// guard calls the library, which panics on some damaged files.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the file is damaged: %v", cause)
		}
	}()
	return call()
}

func nameOf(c *pq.Column) string {
	if len(c.Path()) == 0 {
		return "the file"
	}
	return fmt.Sprintf("the column %q", strings.Join(c.Path(), "."))
}
