package jobclient_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/bobbin-mr/bobbin/apps/wordcount"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

// A job's handle is the same whether it runs here or on a cluster.
func ExampleJob() {
	job, err := wordcount.Job.Submit(context.Background(), mapreduce.Config{
		Inputs: []string{"-"}, Output: "-", Settings: new(mapreduce.Settings),
		Stdin: strings.NewReader("warp weft warp"), Stdout: io.Discard, Stderr: io.Discard,
	})
	if err != nil {
		log.Fatal(err)
	}
	<-job.Done()
	status := job.Status()
	fmt.Println(status.State, status.Counters.Get("Map-Reduce Framework", "Reduce output records"))
	// Output: SUCCEEDED 2
}
