package driver

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/machine"
)

// TakeProcess is for a program that does nothing but run one job. It limits Go's heap
// to its share of a local job's budget, and returns a context that Ctrl-C and SIGTERM end.
func TakeProcess(ctx context.Context, settings *conf.Settings) (_ context.Context, stop func()) {
	isLocal := conf.Framework.Get(settings) == "local"
	if os.Getenv("GOMEMLIMIT") == "" && isLocal {
		debug.SetMemoryLimit(localBudget(settings).Heap)
	}
	if localBudget(settings).Tight() {
		machine.ShedStartUp()
	}
	// A reader that goes away, as head does, must not end the process before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	fatal := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// A local job ends with its terminal, unless under nohup, and must take its scripts along. A cluster's goes on.
	if isLocal && !signal.Ignored(syscall.SIGHUP) {
		fatal = append(fatal, syscall.SIGHUP)
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // both the terminal and its shell may send one
	}
	ctx, stop = signal.NotifyContext(ctx, fatal...)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	return ctx, stop
}
