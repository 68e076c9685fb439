package columns

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unsafe"

	"github.com/dustin/go-humanize/english"
)

// A Decoder fills rows from the records of one file.
type Decoder struct {
	table *Table
	steps []step
	// A record has least fields or more, and any past most are empty.
	least, most int
	header      []string
	// spaced says that the header has a space after each separator, which in a record is then no data either.
	spaced bool
}

// A step fills one field of a row.
type step struct {
	column
	index int
	// verbatim says that the field is a string that takes its text as it is.
	verbatim bool
	// whole says that it is a plain integer of 64 bits, which any few digits fill.
	whole bool
	parse parser
}

// NewDecoder returns a decoder that takes columns by position, until Bind is called.
func (t *Table) NewDecoder() (*Decoder, error) {
	d := &Decoder{table: t, least: len(t.columns), most: len(t.columns)}
	for i, c := range t.columns {
		if c.name == "" {
			continue
		}
		parse, err := t.parserFor(c)
		if err != nil {
			return nil, fmt.Errorf("the column %s: %w", c.name, err)
		}
		d.steps = append(d.steps, step{
			column: c, index: i, parse: parse, verbatim: c.typ == reflect.TypeFor[string]() && !t.TrimSpaces && t.Null == "",
			whole: (c.typ == reflect.TypeFor[int64]() || c.typ == reflect.TypeFor[int]()) && c.typ.Size() == 8 && t.Null == "",
		})
	}
	for d.least > 0 && t.columns[d.least-1].optional {
		d.least--
	}
	return d, nil
}

// absent is the index of an optional column that the file lacks.
const absent = 1 << 30

// Bind has the decoder take columns by their names in a header.
func (d *Decoder) Bind(header []string) error {
	var missing []string
	found := 0
	for i := range d.steps {
		s := &d.steps[i]
		var err error
		if s.index, err = find(header, s.name); err != nil {
			return err
		}
		if s.index != absent {
			found++
		} else if !s.optional {
			missing = append(missing, s.name)
		}
	}
	if found == 0 && len(d.steps) > 0 {
		return fmt.Errorf("the header has none of the columns %s: it is %s; if the file has no header or another separator, say so in the format's Dialect",
			list(d.table.Names()), list(header))
	}
	if missing != nil {
		return fmt.Errorf("the header lacks %s: it is %s; name a field's column with a tag, as in `csv:\"name\"`, or `csv:\"name,optional\"` if it may be missing",
			list(missing), list(header))
	}
	d.spaced = len(header) > 1 && !slices.ContainsFunc(header[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
	d.header, d.least, d.most = header, len(header), len(header)
	for d.least > 0 && strings.TrimSpace(header[d.least-1]) == "" {
		d.least--
	}
	return nil
}

// find returns the index of a column: that with the very name, or else that with one like it.
func find(header []string, name string) (int, error) {
	for _, form := range []func(string) string{strings.TrimSpace, simplify} {
		wanted := form(name)
		matches := func(cell string) bool { return form(cell) == wanted }
		i := slices.IndexFunc(header, matches)
		if i < 0 || wanted == "" {
			continue
		}
		if j := slices.IndexFunc(header[i+1:], matches); j >= 0 {
			return 0, fmt.Errorf("columns %d and %d of the header, %.40q and %.40q, could both be %q", i+1, i+j+2, header[i], header[i+j+1], name)
		}
		return i, nil
	}
	return absent, nil
}

// simplify makes "Order ID", "order_id" and "OrderID" alike.
func simplify(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func list(names []string) string {
	const most = 30
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

// Decode fills the row at p, which is zero. It may change fields.
func (d *Decoder) Decode(fields []string, p unsafe.Pointer) error {
	if len(fields) != d.most {
		if err := d.checkWidth(fields); err != nil {
			return err
		}
	}
	for i := 1; d.spaced && i < len(fields); i++ {
		fields[i] = strings.TrimPrefix(fields[i], " ")
	}
	if d.steps == nil {
		row := slices.Clone(fields)
		for i := 0; i < len(row) && d.table.TrimSpaces; i++ {
			row[i] = strings.TrimSpace(row[i])
		}
		*(*[]string)(p) = row
	}
	for i := range d.steps {
		s, text := &d.steps[i], ""
		if s.index < len(fields) {
			text = fields[s.index]
		}
		if s.verbatim {
			*(*string)(unsafe.Add(p, s.offset)) = text
			continue
		}
		if s.whole {
			if n, ok := fewDigits(text); ok {
				*(*uint64)(unsafe.Add(p, s.offset)) = n
				continue
			}
		}
		if err := s.parse(text, unsafe.Add(p, s.offset)); err != nil {
			return d.explain(s, text, fields, err)
		}
	}
	return nil
}

func (d *Decoder) checkWidth(fields []string) error {
	filled := func(field string) bool { return strings.TrimSpace(field) != "" }
	if d.table.Ragged || d.most == 0 || len(fields) >= d.least && !slices.ContainsFunc(fields[min(len(fields), d.most):], filled) {
		return nil
	}
	whose, advice := "the header has", "if rows may differ so, set Ragged in the format's Dialect"
	if d.header == nil {
		whose = "the row's type has"
	}
	if i := strings.IndexAny(fields[0], ",;\t|"); i >= 0 && len(fields) == 1 {
		advice = fmt.Sprintf("if its separator is %q, say so in the format's Dialect", fields[0][i:i+1])
	} else if len(fields) > d.most {
		advice = "a value that holds the separator needs quotes; " + advice
	}
	return fmt.Errorf("it has %s, and %s %d; %s", english.Plural(len(fields), "field", ""), whose, d.most, advice)
}

func (d *Decoder) explain(s *step, text string, fields []string, err error) error {
	if slices.Equal(fields, d.header) {
		return errors.New("it repeats the header, as when files have been joined")
	}
	if d.header == nil && simplify(text) == simplify(s.name) {
		return errors.New("it is a header, and the format's Dialect has NoHeader; set SkipLines too")
	}
	if slices.Contains([]string{"na", "n/a", "#n/a", "null", "none", `\n`}, strings.ToLower(text)) {
		err = fmt.Errorf("%w; if that means a missing value, name it as Null in the format's Dialect, and make the field a pointer", err)
	}
	return fmt.Errorf("the column %s has %.100q: %w", s.name, text, err)
}
