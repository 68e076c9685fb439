package jobclient_test

import (
	"context"
	"fmt"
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

// The applications that have not ended, on the cluster that the bobbin command would use.
func ExampleConnect() {
	client, err := jobclient.Connect(jobclient.Options{})
	if err != nil {
		log.Fatal(err)
	}
	applications, err := client.Applications(context.Background())
	if client.Close(); err != nil {
		log.Fatal(err)
	}
	for _, a := range applications {
		if a.Finished.IsZero() {
			fmt.Printf("%s %s %.0f%%\n", a.ID, a.Name, 100*a.Progress)
		}
	}
}
