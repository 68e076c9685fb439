package resourcemanager

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// Limits on what goes into the log, and into every assignment.
const (
	maxSpec         = 256 << 10
	maxAsk          = 4 << 10
	maxFiles        = 1000
	maxName         = 256
	maxPath         = 4096
	maxTags, maxTag = 10, 100
)

var largest = state.Size{MemoryMB: 1 << 30, VCores: 1 << 16}

var errPriority = errors.New("a priority is 0 or more")

func checkSubmission(request *wire.SubmitRequest) error {
	spec := request.Spec
	switch {
	case !ids.IsApplication(request.Application):
		return fmt.Errorf("%.80q is not an application's ID", request.Application)
	case proto.Size(spec) > maxSpec || len(spec.GetFiles()) > maxFiles:
		return fmt.Errorf("an application's commands, environment and list of files may not pass %d KiB, or %d files", maxSpec>>10, maxFiles)
	case proto.Size(request.Secrets) > wire.MaxSecrets:
		return fmt.Errorf("an application's secrets may not pass %d MiB", wire.MaxSecrets>>20)
	case len(spec.GetOutput()) > maxPath:
		return fmt.Errorf("the output's path may not pass %d bytes", maxPath)
	case max(len(spec.GetName()), len(spec.GetType()), len(spec.GetKey()), len(spec.GetPlatform())) > maxName:
		return fmt.Errorf("an application's name, type and key may not pass %d bytes", maxName)
	case len(spec.GetQueue()) > maxPath:
		return fmt.Errorf("a queue's name may not pass %d bytes", maxPath)
	case spec.GetPriority() < 0:
		return errPriority
	case spec.GetLifetimeSeconds() < 0 || spec.GetLifetimeSeconds() > math.MaxInt32:
		return fmt.Errorf("a lifetime is from 1 to %d seconds, or 0 for the queue's default", math.MaxInt32)
	case spec.GetMaxAttempts() < 1 || spec.MaxAttempts > 100:
		return errors.New("an application has from 1 to 100 attempts")
	case len(spec.Tags) > maxTags || slices.ContainsFunc(spec.Tags, func(tag string) bool { return len(tag) > maxTag || strings.Contains(tag, ",") }):
		return fmt.Errorf("an application has up to %d tags, of up to %d bytes and no commas", maxTags, maxTag)
	case spec.Master.GetSize().GetVcores() != 0 || !spec.IsDriver() && spec.Worker.GetSize().GetVcores() < 1:
		return errors.New("a master takes no vcore, and every other container at least one")
	}
	for name := range request.Secrets.GetValues() {
		if !wire.IsWord(name) {
			return fmt.Errorf("the secret's name %.80q is not a plain word", name)
		}
	}
	err := errors.Join(checkLaunch(spec.Master), checkFiles(spec.Files))
	if err != nil || spec.IsDriver() {
		return err
	}
	return checkLaunch(spec.Worker)
}

func checkLaunch(launch *wire.Launch) error {
	if size := state.SizeOf(launch.GetSize()); size.MemoryMB < 1 || !largest.Holds(size) {
		return fmt.Errorf("%d MB and %d vcores is not a container's size", size.MemoryMB, size.VCores)
	}
	if len(launch.Command) == 0 || launch.Command[0] == "" {
		return errors.New("a container needs a command")
	}
	return checkEnv(launch.Env)
}

func checkEnv(env map[string]string) error {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return fmt.Errorf("%.80q cannot be set in an environment", name)
		}
	}
	return nil
}

func checkFiles(files []*wire.File) error {
	names := map[string]bool{}
	for _, file := range files {
		switch err := wire.CheckFileName(file.GetName()); {
		case err != nil:
			return err
		case names[file.Name]:
			return fmt.Errorf("two files are named %s; rename one, as in PATH#NAME", file.Name)
		case !wire.IsDigest(file.Digest) || file.Archive != "" && !slices.Contains(wire.ArchiveFormats, file.Archive):
			return fmt.Errorf("the file %s has a malformed digest or an unknown format", file.Name)
		}
		names[file.Name] = true
	}
	return nil
}

func checkMasterReport(said *wire.MasterReport) error {
	if len(said.Asks) > wire.MaxAsks || len(said.Dropped) > 2*wire.MaxAsks || len(said.Avoid) > wire.MaxAvoid || proto.Size(said.Report) > wire.MaxMessage {
		return fmt.Errorf("a master may want %d containers, avoid %d nodes and report %d MiB", wire.MaxAsks, wire.MaxAvoid, wire.MaxMessage>>20)
	}
	if size := len(strings.Join(said.Env, " ")); size > maxAsk || slices.ContainsFunc(said.Env, func(v string) bool { return strings.Index(v, "=") < 1 || strings.Contains(v, "\x00") }) {
		return fmt.Errorf("a master's variables are each NAME=VALUE, and may not pass %d KiB", maxAsk>>10)
	}
	for _, ask := range said.Asks {
		if ask.GetId() == 0 || !wire.IsWord(ask.Label) || proto.Size(ask) > maxAsk {
			return fmt.Errorf("an ask needs an ID and a plain word for a label, and may not pass %d KiB", maxAsk>>10)
		}
		if len(ask.Hosts) > wire.MaxHosts {
			return fmt.Errorf("an ask may prefer up to %d hosts", wire.MaxHosts)
		}
		if err := checkEnv(ask.Env); err != nil {
			return err
		}
	}
	return nil
}
