package jobclient

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/bobbin-mr/bobbin/internal/sidefile"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// MaxCopies is the most copies of a [Command].
const MaxCopies = 1_000_000

// A Command is any program, to be run in containers. Each copy has BOBBIN_INDEX,
// from 0, BOBBIN_COUNT and BOBBIN_ATTEMPT in its environment.
type Command struct {
	// Args is the program, which is a shipped file or on the nodes' PATH, and its arguments.
	Args []string
	Env  map[string]string
	// Copies is 1 if it is 0. Retries is how often a copy that fails runs again;
	// one that is lost with its node always does.
	Copies, Retries int
	// Size is each container's. What is 0 is 256 MB and one vcore.
	Size Size
	// Files and Archives are paths, each perhaps followed by #NAME. They are put in
	// each container's folder, read-only, an archive unpacked into a folder.
	Files, Archives []string
	// Secrets become files in the folder .secrets.
	Secrets map[string][]byte

	Name, Queue string
	// Priority orders it within its queue, the highest first. If it is nil, the queue's default counts.
	Priority *int
	// Lifetime, unless it is 0, is how long after its submission it is killed, rounded up to seconds.
	Lifetime time.Duration
	// Key is as mapreduce.job.key is for a job.
	Key string
	// Detach lets the command go on after the context that it was started with has ended.
	Detach bool
}

// Start starts a command. For its output see [Client.Logs], and for its exit
// code [Client.Application]. Ending ctx kills it, unless it is detached.
func (c *Client) Start(ctx context.Context, cmd Command) (*Job, error) {
	if cmd.Copies = cmp.Or(cmd.Copies, 1); len(cmd.Args) == 0 || cmd.Copies < 1 || cmd.Copies > MaxCopies || cmd.Retries < 0 {
		return nil, fmt.Errorf("a command needs a program, from 1 to %d copies, and 0 or more retries", MaxCopies)
	}
	files, err := sidefile.Parse(cmd.Files, cmd.Archives)
	if err == nil {
		defer files.Close()
		err = files.Fetch(c.settings)
	}
	if err == nil {
		err = files.Pack(c.settings)
	}
	if err != nil {
		return nil, err
	}
	size := &wire.Size{MemoryMb: cmp.Or(cmd.Size.MemoryMB, 256), Vcores: cmp.Or(cmd.Size.VCores, 1)}
	prepared, err := call(ctx, c, wire.ClientServiceClient.Prepare, &wire.PrepareRequest{Worker: size})
	if err != nil {
		return nil, err
	}
	// The master is part of the bobbin command. Another program uses the cluster's.
	master, platform := upload{File: &wire.File{Name: wire.CommandMasterFile, MasterOnly: true}}, ""
	if isBobbin() {
		if master, platform, err = ownExecutable(master.File, prepared.Platforms, func(_, _ string) (upload, error) { return upload{}, nil }); err != nil {
			return nil, err
		}
	}
	var priority *int32
	if cmd.Priority != nil {
		priority = new(clampPriority(*cmd.Priority))
	}
	status, err := c.submit(ctx, &wire.SubmitRequest{
		Application: prepared.Application, Secrets: &wire.Secrets{Values: cmd.Secrets},
		Spec: &wire.ApplicationSpec{
			Name: wire.Text(cmp.Or(cmd.Name, filepath.Base(cmd.Args[0])), 256), Type: TypeCommand, Queue: cmp.Or(cmd.Queue, wire.Queue),
			Key: cmd.Key, Platform: platform, MaxAttempts: 1, Priority: priority, LifetimeSeconds: wholeSeconds(cmd.Lifetime),
			Master: wire.CommandMaster(cmd.Copies, cmd.Retries),
			Worker: &wire.Launch{Command: cmd.Args, Env: cmd.Env, Size: size},
		},
	}, append(shipped(files), master))
	if err == nil && status.Application.Id != prepared.Application {
		err = c.attach(status, &wire.ApplicationSpec{Type: TypeCommand, Key: cmd.Key})
	}
	if err != nil {
		return nil, err
	}
	return c.follow(ctx, status, !cmd.Detach, func(*wire.ApplicationStatus) {}), nil
}

func shipped(files *sidefile.Set) (uploads []upload) {
	for _, f := range files.Files {
		uploads = append(uploads, upload{File: &wire.File{Name: f.Name, Archive: f.Archive}, path: f.Path})
	}
	return uploads
}
