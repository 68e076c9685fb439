package mapreduce

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/columns"
	"github.com/bobbin-mr/bobbin/internal/input"
)

// A Dialect says how a file of rows is spelt. The zero value is CSV with a header.
type Dialect struct {
	// Separator stands between fields. If it is empty, it is a comma, or in
	// reading a semicolon, tab or bar if only that makes the header fit.
	Separator string
	// NoHeader says that there is none, and that columns are in the order of the row's fields.
	NoHeader bool
	// SkipLines lines at the start of each input file are ignored.
	SkipLines int
	// Comment, if set, starts a line that is ignored.
	Comment string
	// NoQuotes makes a quote an ordinary character, as in Hadoop's text output.
	NoQuotes bool
	// Backslashes says that \" and \\ are escapes within quotes, as Spark writes them.
	Backslashes bool
	// Ragged lets a row have more fields than there are columns, or fewer, the rest being empty.
	Ragged bool
	// TrimSpaces drops the spaces around strings, as it is always done for other types.
	TrimSpaces bool
	// Null, such as `\N` or "NA", stands for a missing value.
	Null string
	// DecimalComma has 1,5 stand for one and a half.
	DecimalComma bool
}

// CSV is rows of comma-separated values under a header, as in RFC 4180. A large file
// is read in parallel, even if quoted fields hold line ends.
//
// R is a []string, or a struct whose fields are strings, numbers, bools, [time.Time],
// types with UnmarshalText, or pointers to those, which are nil for an empty value. A field
// takes the column of its name, whatever the case, spaces, dashes and underscores. Tags change that:
//
//	Price float64   `csv:"unit price"`
//	Count int       `csv:",optional"`    // the column or value may be missing
//	Day   time.Time `layout:"02/01/2006"`
//	Cache []byte    `csv:"-"`            // no column
func CSV[R any]() Format[R] { return Delimited[R](Dialect{}) }

// TSV is [CSV] with tabs.
func TSV[R any]() Format[R] { return Delimited[R](Dialect{Separator: "\t"}) }

// guesses are the separators that are tried after the comma.
const guesses = ";\t|"

// Delimited is [CSV] in another dialect.
func Delimited[R any](d Dialect) Format[R] {
	table, err := d.table(reflect.TypeFor[R]())
	if err == nil {
		_, err = table.NewDecoder()
	}
	if err != nil {
		return InvalidFormat[R](err)
	}
	dialect := input.Dialect{Separator: d.Separator, Quotes: !d.NoQuotes, Backslashes: d.Backslashes, Comment: d.Comment, SkipLines: d.SkipLines}
	if d.Separator == "" {
		dialect.Separator, dialect.Guesses = ",", strings.Split(guesses, "")
	}
	return Format[R]{name: "IN", read: func(r *input.Reader, task *Task, yield func(R) bool) {
		decoder, _ := table.NewDecoder() // it has been made before
		bind, row := decoder.Bind, new(R)
		if d.NoHeader {
			bind = nil
		} else if d.Separator == "" && table.Names() == nil { // any header fits a []string
			bind = func(header []string) error {
				if len(header) == 1 && strings.ContainsAny(header[0], guesses) {
					return errors.New("the header's separator is in doubt; name it in the format's Dialect")
				}
				return decoder.Bind(header)
			}
		}
		input.CSV(r, dialect, bind, func(fields []string) bool {
			var zero R
			*row = zero
			if err := decoder.Decode(fields, unsafe.Pointer(row)); err != nil {
				r.Extra--
				return r.Bad(err) && !task.scope.Stopped()
			}
			return yield(*row)
		})
	}}
}

func (d Dialect) table(row reflect.Type) (*columns.Table, error) {
	if strings.ContainsAny(d.Separator, "\"\r\n") || strings.ContainsAny(d.Comment, "\"\r\n") {
		return nil, fmt.Errorf("a Dialect's separator %q and comment %q can hold no quote or line end", d.Separator, d.Comment)
	}
	return columns.For(row, columns.Options{Null: d.Null, TrimSpaces: d.TrimSpaces, DecimalComma: d.DecimalComma, Ragged: d.Ragged})
}

// CSVOutput writes values as rows that [CSV] reads, under a header in each file, whose
// name ends in .csv. Rows that are a []string have no header.
func CSVOutput[R any]() Output[None, R] { return DelimitedOutput[R](Dialect{}) }

// TSVOutput is [CSVOutput] with tabs.
func TSVOutput[R any]() Output[None, R] { return DelimitedOutput[R](Dialect{Separator: "\t"}) }

// DelimitedOutput is [CSVOutput] in another dialect.
func DelimitedOutput[R any](d Dialect) Output[None, R] {
	table, err := d.table(reflect.TypeFor[R]())
	if err != nil {
		return Output[None, R]{Err: err}
	}
	style := columns.Style{Separator: cmp.Or(d.Separator, ","), Comment: d.Comment, Quotes: !d.NoQuotes, Backslashes: d.Backslashes}
	encoder, err := table.NewEncoder(style)
	var header []byte
	if err == nil && !d.NoHeader && table.Names() != nil {
		header, err = encoder.AppendList(nil, table.Names())
	}
	output := Output[None, R]{Err: err, Suffix: ".csv", Header: func(*Settings) []byte { return header }}
	if d.Separator == "\t" {
		output.Suffix = ".tsv"
	}
	output.Appender = func(*Task) (Appender[None, R], error) {
		encoder, err := table.NewEncoder(style)
		return func(b []byte, _ *None, row *R) ([]byte, error) { return encoder.Append(b, unsafe.Pointer(row)) }, err
	}
	return output
}
