package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/appmaster"
	"github.com/bobbin-mr/bobbin/appmaster/yarn"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/launch"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// assumedSlots sizes the tasks of a job that is submitted before any node has joined.
const assumedSlots = 8

// startOnCluster submits the job, or attaches to the one that has its key.
func (p *plan) startOnCluster(ctx context.Context) (*Job, error) {
	if !p.Served {
		return nil, fmt.Errorf("%s cannot run on a cluster, where this executable is also its tasks: call mapreduce.ServeIfTask with the job, "+
			"and with no other of its name, first in main", p.Program.Shape().Name)
	}
	c, err := connectTo(p.Settings, "", p.display)
	if err != nil {
		return nil, err
	}
	status, err := p.keyed(ctx, c)
	if status == nil {
		status, err = p.submitTo(ctx, c)
	}
	if errors.Is(err, commit.ErrExists) { // the job with the key may have just finished
		if finished, refusal := p.keyed(ctx, c); finished != nil {
			status, err = finished, refusal
		}
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	p.display.logger.Info("Running job: " + string(ids.JobOf(status.Application.Id)))
	return c.follow(ctx, status, !p.Detach, func(last *wire.ApplicationStatus) {
		if c.Close(); last.Application.Over() && p.target.FS != nil {
			_ = commit.Claim{Target: p.target, Application: last.Application.Id}.Clear() // what is another OS user's, the master clears
		}
	}), nil
}

func (p *plan) submitTo(ctx context.Context, c *Conn) (*wire.ApplicationStatus, error) {
	if err := p.survey(ctx); err != nil {
		return nil, err
	}
	if p.prints() || p.streams {
		return nil, p.Settings.Invalid(conf.Framework.Name, errors.New("a cluster's nodes cannot reach this process's pipes, or its standard input and output; use files"))
	}
	isLocal := func(path string) bool { return path != "" && !storage.IsRemote(path) }
	if runtime.GOOS == "windows" && (isLocal(p.target.Path) || slices.ContainsFunc(p.splits, func(s input.Split) bool { return isLocal(s.Path) })) {
		p.display.logger.Warn("Nodes must see the input and output at the same paths as this machine does; paths on HDFS or S3 need no such care")
	}
	p.clearLeftovers(ctx, c)
	if err := p.target.Check(); err != nil {
		return nil, err
	}
	if err := p.sample(ctx); err != nil {
		return nil, err
	}
	if err := p.files.Pack(p.Settings); err != nil {
		return nil, err
	}
	worker := yarn.WorkerSize(p.Settings)
	prepared, err := Call(ctx, c, wire.ClientServiceClient.Prepare, &wire.PrepareRequest{Worker: worker})
	if err != nil {
		return nil, err
	}
	request, uploads, err := p.request(ctx, prepared, worker, p.locate(ctx, c))
	if err != nil {
		return nil, err
	}
	claim := commit.Claim{Target: p.target, Application: prepared.Application}
	if err := claim.Announce(); err != nil {
		return nil, err
	}
	status, err := c.submit(ctx, request, uploads)
	switch {
	case errors.Is(err, errUncertain):
	case err != nil:
		_ = claim.Withdraw() // the first error is the one to report
		if connect.CodeOf(err) == connect.CodeResourceExhausted && strings.Contains(err.Error(), " needs ") {
			err = fmt.Errorf("%w; see %s, %s and %s", err, conf.MapMemory.Name, conf.MapCores.Name, conf.MasterMemory.Name)
		}
	case status.Application.Id != prepared.Application:
		err = errors.Join(p.attach(c, status), claim.Withdraw())
	default:
		p.display.logger.Info(fmt.Sprintf("number of splits:%d", len(p.splits)))
		p.display.logger.Info("Submitted application " + prepared.Application)
	}
	return status, err
}

// clearLeftovers clears what applications that are known to have ended left beside the output.
func (p *plan) clearLeftovers(ctx context.Context, c *Conn) {
	for _, id := range p.target.Claimants() {
		status, err := c.Get(ctx, id)
		if status.GetApplication().Over() || err != nil && connect.CodeOf(err) == wire.CodeOver {
			_ = commit.Claim{Target: p.target, Application: id}.Clear() // it may be another OS user's
		} else if errors.Is(err, rpc.ErrUnreachable) {
			return
		}
	}
}

func (p *plan) request(ctx context.Context, prepared *wire.PrepareResponse, worker *wire.Size, blocks blockMap) (*wire.SubmitRequest, []upload, error) {
	executable, platform, err := p.executable(ctx, prepared.Platforms)
	if err != nil {
		return nil, nil, err
	}
	workers := int(cmp.Or(prepared.Slots, assumedSlots))
	workers = min(workers, cmp.Or(conf.MapLimit.Get(p.Settings), workers))
	program := p.Program.Shape().Name
	tasks, hosts := appmaster.PackNear(p.splits, workers, blocks.hosts)
	spec, splits, secret, err := yarn.Plan{Program: program, Settings: p.Settings, Maps: tasks, Hosts: hosts, Reduces: p.reduces, Target: p.target, Hidden: p.hidden, Boundaries: p.boundaries}.Files()
	secrets := map[string][]byte{}
	maps.Copy(secrets, p.Secrets)
	if _, taken := secrets[yarn.SettingsSecret]; taken {
		return nil, nil, fmt.Errorf("the name %s is the job's own; give the secret another", yarn.SettingsSecret)
	} else if secret != nil {
		secrets[yarn.SettingsSecret] = secret
	}
	return &wire.SubmitRequest{
		Application: prepared.Application, Secrets: &wire.Secrets{Values: secrets},
		Spec: &wire.ApplicationSpec{
			Name: wire.Text(p.name(), 256), Type: wire.TypeMapReduce, Queue: conf.Queue.Get(p.Settings), Key: conf.JobKey.Get(p.Settings),
			Output: []byte(p.target.Path), Tags: conf.JobTags.Get(p.Settings), Platform: platform, MaxAttempts: int32(conf.MasterAttempts.Get(p.Settings)),
			Priority: conf.JobPriority.Get(p.Settings), LifetimeSeconds: max(conf.JobLifetime.Get(p.Settings), 0),
			Master: &wire.Launch{Command: yarn.Command(yarn.MasterRole, program), Size: yarn.MasterSize(p.Settings, len(tasks)+p.reduces)},
			Worker: &wire.Launch{Command: yarn.Command(yarn.WorkerRole, program), Size: worker},
		},
	}, append([]upload{
		executable,
		{File: &wire.File{Name: wire.SpecFile, Keep: true}, data: spec},
		{File: &wire.File{Name: wire.SplitsFile, MasterOnly: true}, data: append([]byte{}, splits...)},
	}, shipped(p.files)...), err
}

// executable returns the build of the job that nodes of the given platforms run, and its platform.
func (p *plan) executable(ctx context.Context, platforms []string) (upload, string, error) {
	file := &wire.File{Name: wire.ExecutableFile}
	if path := conf.JobExecutable.Get(p.Settings); path != "" {
		platform, err := launch.PlatformOf(path)
		if err != nil {
			err = p.Settings.Invalid(conf.JobExecutable.Name, err)
		}
		return upload{File: file, path: path}, platform, err
	}
	return ownExecutable(file, platforms, func(path, platform string) (u upload, err error) {
		switch source := launch.Source(path); {
		case isBobbin():
		case source != "":
			p.display.logger.Info("Building the job for the nodes, which run " + platform)
			u.path, err = launch.Build(ctx, source, platform)
		default:
			goos, goarch, _ := strings.Cut(platform, "/")
			err = fmt.Errorf("this executable is built for %s, and the nodes run %s; give \"bobbin jar\" the job's Go package folder, "+
				"or build the job with GOOS=%s GOARCH=%s and name that in %s", wire.Platform, platform, goos, goarch, conf.JobExecutable.Name)
		}
		return u, err
	})
}
