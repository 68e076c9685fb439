package yarn

import (
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func convert[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = f(from[i])
	}
	return to
}

// splitsToWire leaves out each file's ID, which some shared file systems make up on each machine.
func splitsToWire(splits []input.Split) *wire.Splits {
	return &wire.Splits{Splits: convert(splits, func(s input.Split) *wire.Split {
		return &wire.Split{
			Name: []byte(s.Name), Path: []byte(s.Path), Size: s.Size, Modified: s.Modified,
			Offset: s.Offset, Length: s.Length, Source: int32(s.Source), Number: int32(s.Number),
		}
	})}
}

func splitsFromWire(splits *wire.Splits) []input.Split {
	return convert(splits.GetSplits(), func(s *wire.Split) input.Split {
		file := &input.File{FS: storage.Local{}, Name: string(s.Name), Path: string(s.Path), Version: storage.Version{Size: s.Size, Modified: s.Modified}}
		return input.Split{File: file, Offset: s.Offset, Length: s.Length, Source: int(s.Source), Number: int(s.Number)}
	})
}

func attemptToWire(a ids.Attempt) *wire.AttemptRef {
	return &wire.AttemptRef{Reduce: a.Phase == ids.Reduce, Index: int32(a.Index), Number: int32(a.Number)}
}

func attemptFromWire(ref *wire.AttemptRef) ids.Attempt {
	a := ids.Attempt{Task: ids.Task{Phase: ids.Map, Index: int(ref.GetIndex())}, Number: int(ref.GetNumber())}
	if ref.GetReduce() {
		a.Phase = ids.Reduce
	}
	return a
}

func outputToWire(o engine.MapOutput) *wire.MapOutput {
	return &wire.MapOutput{Attempt: attemptToWire(o.Attempt), NodeAddress: o.Node}
}

func outputFromWire(o *wire.MapOutput) engine.MapOutput {
	return engine.MapOutput{Attempt: attemptFromWire(o.Attempt), Node: o.NodeAddress}
}

func partsToWire(parts []commit.Part) []*wire.Part {
	return convert(parts, func(p commit.Part) *wire.Part { return &wire.Part{Name: []byte(p.Name), Size: p.Size} })
}

func partsFromWire(parts []*wire.Part, attempt ids.Attempt) []commit.Part {
	return convert(parts, func(p *wire.Part) commit.Part {
		return commit.Part{Attempt: attempt, Name: string(p.Name), Size: p.Size}
	})
}

func countersToWire(set counters.Set) []*wire.Counter {
	return convert(set.Keys(), func(key counters.Key) *wire.Counter {
		return &wire.Counter{Group: []byte(key.Group), Name: []byte(key.Name), Value: set[key]}
	})
}
