package driver

import (
	"context"

	"github.com/bobbin-mr/bobbin/internal/sidefile"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A Command is any program, to be run in containers.
type Command struct {
	// Spec lacks only its files and its platform.
	Spec            *wire.ApplicationSpec
	Files, Archives []string
	Secrets         map[string][]byte
	Detach          bool
}

// Start ships a command's files and its master, and submits it. Ending ctx kills it, unless it is detached.
func (c *Conn) Start(ctx context.Context, cmd Command) (*Job, error) {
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
	prepared, err := Call(ctx, c, wire.ClientServiceClient.Prepare, &wire.PrepareRequest{Worker: cmd.Spec.Worker.Size})
	if err != nil {
		return nil, err
	}
	// The master is part of the bobbin command. Another program uses the cluster's.
	master := upload{File: &wire.File{Name: wire.CommandMasterFile, MasterOnly: true}}
	if isBobbin() {
		if master, cmd.Spec.Platform, err = ownExecutable(master.File, prepared.Platforms, func(_, _ string) (upload, error) { return upload{}, nil }); err != nil {
			return nil, err
		}
	}
	request := &wire.SubmitRequest{Application: prepared.Application, Secrets: &wire.Secrets{Values: cmd.Secrets}, Spec: cmd.Spec}
	status, err := c.submit(ctx, request, append(shipped(files), master))
	if err == nil && status.Application.Id != prepared.Application {
		err = c.attach(status, cmd.Spec)
	}
	if err != nil {
		return nil, err
	}
	return c.follow(ctx, status, !cmd.Detach, func(*wire.ApplicationStatus) {}), nil
}
