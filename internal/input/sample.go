package input

import "github.com/bobbin-mr/bobbin/internal/conf"

// A Sample is a split whose first records stand for Weight equal shares of the input.
type Sample struct {
	Split
	Weight int
}

const (
	// sampleLength is enough to hold the start of a record, or of a compressed block of them.
	sampleLength = 512 << 10
	minSampleGap = 64 << 10
)

// Samples returns up to n samples, evenly spaced through the splits. One starts in
// mid-split where the format allows that, so that sorted input is sampled fairly too.
func Samples(settings *conf.Settings, splits []Split, layouts []Layout, n int) (samples []Sample) {
	var total int64
	for _, s := range splits {
		total += s.Cost()
	}
	gap, at := max(total/int64(n), min(minSampleGap, total/int64(len(splits)+1)), 1), int64(0)
	for _, s := range splits {
		layout, step := layouts[s.Source], int64(1)
		if layout.Step != nil {
			step, _ = layout.Step(settings) // it has cut the splits
		}
		cuttable := layout.Numbers != nil || s.splittable() && !layout.Whole && layout.Cut == nil
		for first := true; at < s.Cost(); at, first = at+gap, false {
			sample := Sample{s, 1}
			if !first && !cuttable {
				samples[len(samples)-1].Weight++
				continue
			}
			if skip := min(at, max(s.Length-gap, 0)) / step * step; cuttable {
				sample.Offset, sample.Length = s.Offset+skip, min(s.Length-skip, max(sampleLength/step, 1)*step)
			}
			samples = append(samples, sample)
		}
		at -= s.Cost()
	}
	return samples
}
