package jobclient

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/bobbin-mr/bobbin/internal/conf"
)

// TakeProcess is for a program that does nothing but run one job. It limits Go's heap
// to its share of a local job's budget, and returns a context that Ctrl-C and SIGTERM end.
func TakeProcess(ctx context.Context, settings *conf.Settings) (_ context.Context, stop func()) {
	if os.Getenv("GOMEMLIMIT") == "" && conf.Framework.Get(settings) == "local" {
		debug.SetMemoryLimit(localBudget(settings).Heap)
	}
	// A reader that goes away, as head does, must not end the process before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	return ctx, stop
}
