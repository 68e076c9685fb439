// Package yarn is a MapReduce job on a cluster: its application master, its
// workers, and the files through which the client tells them of the job.
//
// All three are the job's one executable. Workers last for as long as the job has
// work for them and are sent tasks, so a task costs a message and not a process.
// They leave map output with their node, so a worker can go once it is idle.
package yarn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/amclient"
	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// The parts that the executable plays.
const (
	MasterRole = "master"
	WorkerRole = "worker"
)

// Command returns the command of a container that plays a role for the named program.
func Command(role, program string) []string {
	return []string{"./" + wire.ExecutableFile, wire.RoleArgument, role, program}
}

// Asked returns the name of the program that this process has been started to serve or replay, or "".
func Asked() string {
	spec := new(wire.JobSpec)
	switch args := os.Args[1:]; {
	case len(args) > 1 && args[0] == ReplayArgument:
		_ = amclient.ReadFile(filepath.Join(args[1], wire.SpecFile), spec) // replayTask says what is wrong
	case len(args) == 3 && args[0] == wire.RoleArgument:
		return args[2]
	}
	return spec.Program
}

// A Finder returns the program that a job names, given the job's settings.
type Finder func(name string, settings *conf.Settings) (engine.Program, error)

// ServeIfAsked plays the part that this process has been started for, if there is one, and exits.
func ServeIfAsked(find Finder) {
	if args := os.Args[1:]; len(args) > 0 && args[0] == ReplayArgument {
		exitWith(replayTask(args[1:], find))
	} else if Asked() != "" {
		exitWith(serve(args[1], find))
	}
}

// serve plays a role, in the container that is the working folder, until the job has no more use for it.
func serve(role string, find Finder) error {
	info, err := amclient.ReadInfo()
	if err != nil {
		return err
	}
	j, err := loadJob(".", info, (*job).unseal)
	if err == nil && j.Target.Path != "" {
		j.Target.FS, err = storage.At(j.Settings, j.Target.Path)
		j.claim = commit.Claim{Target: j.Target, Application: info.Application}
	}
	var program engine.Program
	if err == nil {
		program, err = find(j.Program, j.Settings)
	}
	switch {
	case err != nil:
		return err
	case role == MasterRole:
		return lead(context.Background(), j)
	case role == WorkerRole:
		return work(context.Background(), j, program)
	}
	return fmt.Errorf("there is no role %q", role)
}

// exitWith ends the process with the code that tells its master what serve returned.
func exitWith(err error) {
	if err == nil {
		os.Exit(0)
	}
	if !errors.Is(err, errTaskFailed) {
		fmt.Fprintln(os.Stderr, err)
	}
	if errors.Is(err, errOutOfTouch) {
		os.Exit(exitOutOfTouch)
	}
	os.Exit(1)
}

// A Plan is what a client has worked out for a job.
type Plan struct {
	Program  string
	Settings *conf.Settings
	Maps     [][]input.Split
	// Hosts, unless it is nil, has for each map the hosts that hold its input.
	Hosts      [][]string
	Reduces    int
	Target     commit.Target
	Hidden     int
	Boundaries engine.Boundaries
}

// Files returns the contents of wire.SpecFile and wire.SplitsFile, and the secret
// SettingsSecret, which is nil if no setting is secret.
func (p Plan) Files() (spec, splits, secret []byte, err error) {
	s := &wire.JobSpec{Program: p.Program, Reduces: int32(p.Reduces), OutputName: []byte(p.Target.Name), OutputPath: []byte(p.Target.Path), HiddenFiles: int64(p.Hidden), Boundaries: p.Boundaries}
	if s.Settings, secret, err = p.travelling(); err != nil {
		return nil, nil, nil, err
	}
	tasks := new(wire.JobSplits)
	for _, task := range p.Maps {
		tasks.Maps = append(tasks.Maps, splitsToWire(task))
	}
	for i, hosts := range p.Hosts {
		tasks.Maps[i].Hosts = hosts[:min(len(hosts), wire.MaxHosts)]
	}
	spec, specErr := proto.Marshal(s)
	splits, splitsErr := proto.Marshal(tasks)
	return spec, splits, secret, errors.Join(specErr, splitsErr)
}

// A job is the plan as a container has it, less the splits.
type job struct {
	Plan
	info   *wire.ContainerInfo
	claim  commit.Claim
	logger *slog.Logger
}

// loadJob reads a job's folder. Complete adds the settings that wire.SpecFile leaves out.
func loadJob(dir string, info *wire.ContainerInfo, complete func(j *job, withheld []string) error) (*job, error) {
	spec, j := new(wire.JobSpec), &job{info: info}
	if err := amclient.ReadFile(filepath.Join(dir, wire.SpecFile), spec); err != nil {
		return nil, err
	}
	j.Program, j.Settings, j.Reduces, j.Hidden = spec.Program, new(conf.Settings), int(spec.Reduces), int(spec.HiddenFiles)
	j.Boundaries = spec.Boundaries
	withheld := j.adopt(spec.Settings)
	// The user's level is for the terminal. Logs that are read afterwards keep info too.
	level := "info"
	if conf.LogLevel.Get(j.Settings) == "debug" {
		level = "debug"
	}
	j.logger = console.New(os.Stderr, level).Logger()
	if err := complete(j, withheld); err != nil {
		return nil, err
	}
	err := j.Settings.Check()
	j.Target = commit.Target{Name: string(spec.OutputName), Path: string(spec.OutputPath), Overwrite: conf.Overwrite.Get(j.Settings)}
	return j, err
}

// WorkerSize returns the room that each of a job's workers takes.
func WorkerSize(settings *conf.Settings) *wire.Size {
	const fallback = 1024
	size := &wire.Size{
		MemoryMb: max(conf.MapMemory.Get(settings), conf.ReduceMemory.Get(settings)),
		Vcores:   max(conf.MapCores.Get(settings), conf.ReduceCores.Get(settings)),
	}
	if size.MemoryMb == conf.Auto {
		size.MemoryMb = fallback
	}
	return size
}

// MasterSize returns the room that the master of a job of so many tasks takes.
func MasterSize(settings *conf.Settings, tasks int) *wire.Size {
	if memory := conf.MasterMemory.Get(settings); memory != conf.Auto {
		return &wire.Size{MemoryMb: memory}
	}
	return &wire.Size{MemoryMb: int64(128 + tasks/1000*4)}
}
