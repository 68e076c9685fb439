//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/minio/minio-go/v7"

	"github.com/bobbin-mr/bobbin/internal/testkit/servers"
)

// A remote is the input on a server, and how to open it with the server's library alone.
type remote struct {
	name, uri string
	options   []string
	open      func() io.ReadCloser
}

// remoteStorage times word count from each server, which shares this machine's cores.
func remoteStorage(b *bench) {
	in := b.input("prose")
	b.fromHDFS(in)
	b.fromS3(in)
}

func (b *bench) fromHDFS(in string) {
	server := must(servers.StartHDFS(1, 1))
	defer server.Close()
	client := must(hdfs.NewClient(hdfs.ClientOptions{Addresses: server.Namenodes, User: must(user.Current()).Username}))
	if err := client.CopyToRemote(in, "/in"); !hdfs.IsErrReplicating(err) {
		check(err)
	}
	for must(client.Stat("/in")).Size() != must(os.Stat(in)).Size() {
		time.Sleep(100 * time.Millisecond)
	}
	b.fromRemote(in, remote{"HDFS", server.URI() + "/in", nil, func() io.ReadCloser { return must(client.Open("/in")) }})
	check(client.Close())
}

func (b *bench) fromS3(in string) {
	server, ctx := must(servers.StartS3()), context.Background()
	defer server.Close()
	must(server.Client.FPutObject(ctx, servers.Bucket, "in", in, minio.PutObjectOptions{}))
	var options []string
	for key, value := range server.Settings() {
		options = append(options, "-D"+key+"="+value)
	}
	b.fromRemote(in, remote{"S3", "s3a://" + servers.Bucket + "/in", options, func() io.ReadCloser {
		body, _, _, err := server.Client.GetObject(ctx, servers.Bucket, "in", minio.GetObjectOptions{})
		return must(body, err)
	}})
}

func (b *bench) fromRemote(in string, from remote) {
	const runs = 5
	work, saved := "Prose on "+from.name, filepath.Join(b.scratch, "download")
	download := func(name, to string) time.Duration {
		var times []time.Duration
		for range runs {
			check(os.RemoveAll(saved))
			start := time.Now()
			body, file := from.open(), must(os.Create(to))
			_, err := io.CopyBuffer(struct{ io.Writer }{file}, body, make([]byte, 256<<10))
			check(errors.Join(err, body.Close(), file.Close()))
			times = append(times, time.Since(start))
		}
		fmt.Printf("| %s | %s | %s | |\n", work, name, seconds(median(times)))
		return median(times)
	}
	plain := download("A plain download to a file, not synced", saved)
	download("A plain download that keeps nothing", os.DevNull)
	remotely := b.bobbin("Bobbin", runs, "wordcount", from.options...)
	r := b.race(work, in, b.bobbin("Bobbin, from a local file", runs, "wordcount"),
		contender{remotely.name, runs, func(_, out string) []string { return remotely.command(from.uri, out) }})
	ratio := float64(r[1].took) / float64(max(r[0].took, plain))
	b.target("Word count from "+from.name+": within 1.3x of the slower of a local one and a download", ratio <= 1.3 && r[1].output == r[0].output,
		"%.2fx the time; same bytes: %t", ratio, r[1].output == r[0].output)
}
