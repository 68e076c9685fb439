package yarn

import (
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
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
			Name: []byte(s.Name), Path: []byte(s.Path), Size: s.Size, Modified: s.Modified, Tag: s.Tag,
			Offset: s.Offset, Length: s.Length, Source: int32(s.Source), Number: int32(s.Number),
		}
	})}
}

// splitsFromWire leaves each file system to be found by job.reach.
func splitsFromWire(splits *wire.Splits) []input.Split {
	return convert(splits.GetSplits(), func(s *wire.Split) input.Split {
		file := &input.File{Name: string(s.Name), Path: string(s.Path), Size: s.Size, Modified: s.Modified, Tag: s.Tag}
		return input.Split{File: file, Offset: s.Offset, Length: s.Length, Source: int(s.Source), Number: int(s.Number)}
	})
}

func outputToWire(o engine.MapOutput) *wire.MapOutput {
	return &wire.MapOutput{Attempt: wire.RefOf(o.Attempt), NodeAddress: o.Node}
}

func outputFromWire(o *wire.MapOutput) engine.MapOutput {
	return engine.MapOutput{Attempt: o.Attempt.ID(), Node: o.NodeAddress, Lost: o.NodeAddress == ""}
}

func partToWire(p commit.Part) *wire.Part {
	return &wire.Part{Name: []byte(p.Name), Size: p.Size, Attempt: wire.RefOf(p.Attempt)}
}

func partFromWire(p *wire.Part) commit.Part {
	return commit.Part{Attempt: p.Attempt.ID(), Name: string(p.Name), Size: p.Size}
}

func groupToWire(g engine.Group) *wire.KeyGroup {
	return &wire.KeyGroup{Key: wire.Text(g.Key, 256), Records: g.Records}
}

func groupFromWire(g *wire.KeyGroup) engine.Group {
	return engine.Group{Key: g.Key, Records: g.Records}
}
