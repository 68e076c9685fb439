// Package columns turns the fields of a CSV record into a struct, and back.
//
// Reflection runs once for a type and once for a split. A record then costs a call
// for each field, and its strings are those that it was given.
package columns

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
)

// Options say how values are spelt.
type Options struct {
	Null                             string
	TrimSpaces, DecimalComma, Ragged bool
}

// A Table is the columns of a type of row.
type Table struct {
	Options
	// columns is nil for a row that is a []string.
	columns []column
}

type column struct {
	name     string // or "" for one that is passed over
	typ      reflect.Type
	offset   uintptr
	optional bool
	layout   string
}

// For returns the table whose rows are of type t, or says why there is none.
func For(t reflect.Type, options Options) (*Table, error) {
	table := &Table{Options: options}
	if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String {
		return table, nil
	}
	if t.Kind() != reflect.Struct || isCell(t) {
		return nil, fmt.Errorf("a CSV row is a struct with a field for each column, or a []string, and not %v", t)
	}
	if err := table.add(t, 0); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, c := range table.columns {
		if c.name != "" && seen[c.name] {
			return nil, fmt.Errorf("the CSV row %v has two fields for the column %q", t, c.name)
		}
		seen[c.name] = true
	}
	if delete(seen, ""); len(seen) == 0 {
		return nil, fmt.Errorf("the CSV row %v has no fields", t)
	}
	return table, nil
}

func (t *Table) add(row reflect.Type, offset uintptr) error {
	for field := range row.Fields() {
		tag := field.Tag.Get("csv")
		name, optional := strings.CutSuffix(tag, ",optional")
		if !optional { // as other packages' tags have it
			name, optional = strings.CutSuffix(tag, ",omitempty")
		}
		c := column{cmp.Or(name, field.Name), field.Type, offset + field.Offset, optional, field.Tag.Get("layout")}
		switch {
		case tag == "-":
		case field.Name == "_":
			t.columns = append(t.columns, column{})
		case isCell(field.Type):
			t.columns = append(t.columns, c)
		case field.Anonymous && field.Type.Kind() == reflect.Struct:
			if err := t.add(field.Type, c.offset); err != nil {
				return err
			}
		default:
			return fmt.Errorf("the field %s of the CSV row %v is a %v, which is no column; want a string, number, bool, time.Time, "+
				"type with UnmarshalText or MarshalText, or pointer to one, or the tag `csv:\"-\"`", field.Name, row, field.Type)
		}
	}
	return nil
}

// Names returns the names of the columns, or nil if rows are lists.
func (t *Table) Names() (names []string) {
	for _, c := range t.columns {
		names = append(names, c.name)
	}
	return names
}
