// Package engine runs one attempt of one task: it reads splits into a program's
// mappers, sorts what they emit, merges it into reducers, and writes parts.
//
// It sees a job only as a Program, whose records are bytes, and has no say in
// which task runs where or when. Local mode and a cluster's workers run the same
// code, and differ in where a reducer finds the mappers' output.
package engine

import (
	"io"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/shuffle"
)

// A Program is a job with its types erased. Tasks call it concurrently, each
// with a Scope of its own.
type Program interface {
	Shape() Shape
	// MapToSorter returns a mapper that adds its records to a sorter. Size is
	// about how many bytes of input it will get.
	MapToSorter(s *Scope, to *shuffle.Sorter, size int64) Mapper
	// MapToOutput returns a mapper that writes each split's records to files of the scope's.
	MapToOutput(s *Scope) Mapper
	// MapToKeys returns a mapper that only shows its keys, encoded.
	MapToKeys(s *Scope, see func(key []byte)) Mapper
	// Partitioner returns a function from a key to a number below n.
	Partitioner(s *Scope, n int) func(key []byte) int
	// Combiner returns what shrinks a sorted run, or nil. If fresh is set, the
	// run will have come straight from MapToSorter, which may have combined it.
	Combiner(s *Scope, fresh bool) shuffle.CombineFunc
	// Reduce writes the records that it makes of groups to files of the scope's, or
	// if share is not nil, to that share of what OpenPart has returned.
	Reduce(s *Scope, groups *shuffle.Groups, share io.Writer) error
	// OpenPart makes the file of a reducer whose partition several cores share.
	OpenPart(s *Scope) (io.WriteCloser, error)
	// Show prints an encoded key and value, for a person.
	Show(key, value []byte) (string, string)
}

// A Mapper maps the splits of one task.
type Mapper interface {
	// Map maps the split that r has open.
	Map(split input.Split, r *input.Reader) error
	// Release passes on whatever refers to the input read so far.
	Release()
	// Close passes on everything.
	Close() error
}

// Shape is what planning needs to know of a program.
type Shape struct {
	Name string
	// Sources has the layout of each mapper's input.
	Sources     []input.Layout
	HasReducer  bool
	HasCombiner bool
	// SplitReduce says that the reducer keeps no state between groups and writes
	// one file of records end to end, so that several cores may share one partition.
	SplitReduce bool
	// TotalOrder says that keys are partitioned by Boundaries, and not by the program.
	TotalOrder bool
	// Scripted says that the user's code runs in other processes, so that Go's stacks say nothing of it.
	Scripted bool
	// Outputs are its named outputs.
	Outputs []string
	// Mapped is the parts of a run with no reducers, and Reduced those of any other.
	Mapped, Reduced Written
	// GroupLen returns how many of a key's bytes decide its group. It is nil if all do.
	GroupLen func(key []byte) int
}

// Written is what a program's parts are like.
type Written struct {
	// InFolders says that records choose their folders, and Framed that two parts make no file end to end.
	InFolders, Framed bool
	// Header, if set, returns what starts each part.
	Header func(*conf.Settings) []byte
}
