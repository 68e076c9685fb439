package jsonl_test

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/jsonl"
)

func Example() {
	type Request struct {
		Path   string `json:"path"`
		Status int    `json:"status"`
	}
	failures := func(r Request, out *mapreduce.Emitter[mapreduce.None, Request]) error {
		if r.Status >= 500 {
			out.Emit(mapreduce.None{}, r)
		}
		return nil
	}
	job := mapreduce.Define("failures", mapreduce.Map(jsonl.Input[Request](), failures).To(jsonl.Output[Request]()))

	running, err := job.Submit(context.Background(), mapreduce.Config{
		Inputs: []string{"-"}, Output: "-", Settings: new(mapreduce.Settings), Stderr: io.Discard,
		Stdin: strings.NewReader(`{"path": "/", "status": 200}` + "\n" + `{"status": 503, "path": "/cart", "ms": 12}`),
	})
	if err == nil {
		_, err = running.Wait()
	}
	fmt.Println(err)
	// Output:
	// {"path":"/cart","status":503}
	// <nil>
}
