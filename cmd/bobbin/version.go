package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/daemon"
)

func versionCommand() *cli.Command {
	return &cli.Command{
		Name:            "version",
		Usage:           "print the version",
		Flags:           []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print JSON"}},
		HideHelpCommand: true,
		Action:          func(_ context.Context, c *cli.Command) error { return printVersion(c.Bool("json")) },
	}
}

func printVersion(asJSON bool) error {
	revision, platform := "unknown", runtime.GOOS+"/"+runtime.GOARCH
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				revision = setting.Value
			}
		}
	}
	if asJSON {
		return printJSON(map[string]string{"version": daemon.Version, "revision": revision, "go": runtime.Version(), "platform": platform})
	}
	_, err := fmt.Printf("Bobbin %s\nRevision %s, built with %s for %s\n", daemon.Version, revision, runtime.Version(), platform)
	return err
}
