package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/input"
)

const (
	// maxListed bad records of each split are listed in the output.
	maxListed = 1000
	// maxTold bad records, and as many files, are told to the user.
	maxTold = 10
)

// skips is what a runner's tasks share about bad input.
type skips struct {
	lines          input.LineIndex
	records, files atomic.Int64
}

// watchSkips counts what the reader skips of the split at hand. What it returns writes the list.
func (m *mapping) watchSkips() (write func() error) {
	if m.reader.Index = &m.skips.lines; m.scope.Sampling {
		return func() error { return nil }
	}
	var list bytes.Buffer
	encoder, listed := json.NewEncoder(&list), 0
	encoder.SetEscapeHTML(false)
	m.reader.Skipped = func(file bool, describe func() input.Skip) {
		kind, counter, told := "record", counters.BadRecords, &m.skips.records
		if file {
			kind, counter, told = "file", counters.BadFiles, &m.skips.files
		}
		m.scope.Counters[counter]++
		if listed++; listed > maxListed && !file {
			return
		}
		skip := describe()
		_ = encoder.Encode(skip) // strings always can be
		if told.Add(1) <= maxTold {
			m.job.Notify(fmt.Sprintf("bad %s: %s %s", kind, skip.File, skip.Place), fmt.Sprintf("Skipped a bad %s: %v", kind, skip))
		}
	}
	return func() error {
		if listed == 0 {
			return nil
		}
		m.job.Notify("skipped", fmt.Sprintf("Bad input was skipped. The counters say how much, and an output folder lists it in %s", commit.SkippedFolder))
		file, err := m.scope.Create(FileName{Folder: commit.SkippedFolder, Base: "list", Suffix: ".jsonl"})
		if err != nil {
			return err
		}
		if _, err := file.Write(list.Bytes()); err != nil {
			return err
		}
		return file.Close()
	}
}
