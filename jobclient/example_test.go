package jobclient_test

import (
	"context"
	"log"
	"os"

	"github.com/bobbin-mr/bobbin/jobclient"
)

// Three copies of a command, with their output as it comes.
func ExampleClient_Start() {
	ctx := context.Background()
	client, err := jobclient.Connect(jobclient.Options{ConfigDir: "keys/client"})
	if err != nil {
		log.Fatal(err)
	}
	job, err := client.Start(ctx, jobclient.Command{Args: []string{"uname", "-a"}, Copies: 3})
	if err != nil {
		log.Fatal(err)
	}
	err = client.Logs(ctx, job.ID(), jobclient.LogOptions{Follow: true, Files: []string{"stdout"}}, func(chunk jobclient.LogChunk) error {
		_, err := os.Stdout.Write(chunk.Data)
		return err
	})
	if err == nil {
		_, err = job.Wait()
	}
	if client.Close(); err != nil {
		log.Fatal(err)
	}
}
