package main

import mr "github.com/bobbin-mr/bobbin/mapreduce"

type note struct {
	ID   int
	Text string
}

func same[R any](record R, out *mr.Emitter[mr.None, R]) error {
	out.Emit(mr.None{}, record)
	return nil
}

var formatJobs = []*mr.Job{
	mr.Define("notes", mr.Map(mr.CSV[note](), same).To(mr.TSVOutput[note]())),
	mr.Define("nlines", mr.Map(mr.NLines(0), same)),
	mr.Define("range", mr.Map(mr.Range(func(*mr.Settings) (int64, int, error) { return 10, 0, nil }), same)),
}
