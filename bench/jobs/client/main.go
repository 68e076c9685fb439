// Client submits a built-in job from Go, as a larger program would: [flags] JOB IN OUT.
package main

import (
	"context"
	"log"
	"os"

	"github.com/bobbin-mr/bobbin/apps/sort"
	"github.com/bobbin-mr/bobbin/apps/wordcount"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

func main() {
	mapreduce.ServeIfTask(wordcount.Job, sort.Job)
	settings, args, err := mapreduce.ParseArgs(nil, os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	jobs := map[string]*mapreduce.Job{"wordcount": wordcount.Job, "sort": sort.Job}
	if len(args) != 3 || jobs[args[0]] == nil {
		log.Fatal("usage: client [flags] wordcount|sort IN OUT")
	}
	running, err := jobs[args[0]].Submit(context.Background(), mapreduce.Config{Inputs: args[1:2], Output: args[2], Settings: settings})
	if err == nil {
		_, err = running.Wait()
	}
	if err != nil {
		log.Fatal(err)
	}
}
