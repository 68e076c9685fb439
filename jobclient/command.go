package jobclient

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A Command is any program, to be run in containers. Each copy has BOBBIN_INDEX,
// from 0, BOBBIN_COUNT and BOBBIN_ATTEMPT in its environment.
type Command struct {
	// Args is the program, which is a shipped file or on the nodes' PATH, and its arguments.
	Args []string
	Env  map[string]string
	// Copies is at most a million, and 1 if it is 0. Retries is how often a copy that
	// fails runs again; one that is lost with its node always does.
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
	if cmd.Copies = cmp.Or(cmd.Copies, 1); len(cmd.Args) == 0 || cmd.Copies < 1 || cmd.Copies > wire.MaxCopies || cmd.Retries < 0 {
		return nil, fmt.Errorf("a command needs a program, from 1 to %d copies, and 0 or more retries", wire.MaxCopies)
	}
	var priority *int32
	if cmd.Priority != nil {
		priority = new(clampPriority(*cmd.Priority))
	}
	size := &wire.Size{MemoryMb: cmp.Or(cmd.Size.MemoryMB, 256), Vcores: cmp.Or(cmd.Size.VCores, 1)}
	job, err := c.conn.Start(ctx, driver.Command{
		Files: cmd.Files, Archives: cmd.Archives, Secrets: cmd.Secrets, Detach: cmd.Detach,
		Spec: &wire.ApplicationSpec{
			Name: wire.Text(cmp.Or(cmd.Name, filepath.Base(cmd.Args[0])), 256), Type: TypeCommand, Queue: cmp.Or(cmd.Queue, wire.Queue),
			Key: cmd.Key, MaxAttempts: 1, Priority: priority, LifetimeSeconds: wholeSeconds(cmd.Lifetime),
			Master: wire.CommandMaster(cmd.Copies, cmd.Retries),
			Worker: &wire.Launch{Command: cmd.Args, Env: cmd.Env, Size: size},
		},
	})
	return (*Job)(job), err
}
