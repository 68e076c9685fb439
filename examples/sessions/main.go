// Sessions turns logs of page views into visits, as Parquet in a folder for each day. It
// shows JSON Lines, a lookup table, a secondary sort and records that choose their folder.
//
//	bobbin jar ./examples/sessions -files pages.csv 's3a://bucket/logs/*.jsonl.gz' s3a://bucket/sessions
//
// A view is a line such as
//
//	{"time": "2027-01-02T10:00:00Z", "user": "u7", "page": "/docs/start", "status": 200, "bytes": 5120}
//
// and pages.csv has a header, and then a page and its section in each row.
package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"os"
	"time"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/jsonl"
	"github.com/bobbin-mr/bobbin/mapreduce/parquet"
)

type view struct {
	Time   time.Time `json:"time"`
	User   string    `json:"user"`
	Page   string    `json:"page"`
	Status int       `json:"status"`
	Bytes  int64     `json:"bytes"`
}

// Views are grouped by user, and come to the reducer in order of time.
type when struct {
	User string
	Time time.Time
}

type what struct {
	Section string
	Bytes   int64
}

type session struct {
	User    string    `parquet:"user"`
	Start   time.Time `parquet:"start"`
	End     time.Time `parquet:"end"`
	Views   int64     `parquet:"views"`
	Bytes   int64     `parquet:"bytes"`
	Landing string    `parquet:"landing"`
}

var (
	gap      = mapreduce.NewFlag("sessions.gap", 30, "a pause of more `minutes` than this ends a session")
	sections = mapreduce.NewSideFile("pages.csv", loadSections)
)

var job = mapreduce.Define("sessions",
	mapreduce.Reduce(mapreduce.Map(jsonl.Input[view](), classify).GroupBy(1), cut).
		To(parquet.Output[session]().InFolders(byDay)),
	gap, sections, mapreduce.Default("mapreduce.job.reduces", 4))

func loadSections(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.FieldsPerRecord = 2
	rows, err := reader.ReadAll()
	table := map[string]string{}
	for _, row := range rows[min(1, len(rows)):] {
		table[row[0]] = row[1]
	}
	return table, err
}

func classify(v view, out *mapreduce.Emitter[when, what]) error {
	if v.User == "" || v.Time.IsZero() {
		return mapreduce.BadRecord(errors.New("a view needs a user and a time"))
	}
	table, err := sections.Get(out.Task())
	if v.Status < 400 {
		out.Emit(when{v.User, v.Time}, what{cmp.Or(table[v.Page], "other"), v.Bytes})
	}
	return err
}

// cut holds one session at a time, however many views a user has.
func cut(user mapreduce.Group[when, what], out *mapreduce.Emitter[mapreduce.None, session]) error {
	longest := time.Duration(gap.Get(out.Task().Settings())) * time.Minute
	var s session
	for key, view := range user.All() {
		if s.Views > 0 && key.Time.Sub(s.End) > longest {
			out.Emit(mapreduce.None{}, s)
			s = session{}
		}
		if s.Views == 0 {
			s.User, s.Start, s.Landing = key.User, key.Time, view.Section
		}
		s.End, s.Views, s.Bytes = key.Time, s.Views+1, s.Bytes+view.Bytes
	}
	out.Emit(mapreduce.None{}, s)
	return nil
}

func byDay(_ mapreduce.None, s session) string {
	return mapreduce.Folder("dt", s.Start.Format(time.DateOnly))
}

func main() { mapreduce.Main(job) }
