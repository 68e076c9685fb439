package nodemanager

import (
	"context"
	"log/slog"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/daemon"
)

// Run says that a node manager does not run on Windows.
func Run(context.Context, *conf.Settings, *slog.Logger) error { return daemon.ErrPlatform }
