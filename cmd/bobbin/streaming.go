package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/appmaster/yarn"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/streaming"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// streamingJar matches the name of Hadoop's jar, which need not exist.
var streamingJar = regexp.MustCompile(`^(hadoop.*)?streaming.*\.jar$`)

func isStreaming(job string) bool {
	return job == streaming.Name || streamingJar.MatchString(filepath.Base(job))
}

const (
	streamingSummary = "Run scripts as the mapper and reducer, as Hadoop Streaming does."
	streamingUsage   = "bobbin jar streaming -input IN... -output OUT [-files FILE,...] [-mapper COMMAND] [-reducer COMMAND] [flags]"
)

// streamingCommand stands for "mapred streaming".
func streamingCommand() *cli.Command {
	return &cli.Command{
		Name: streaming.Name, Hidden: true, SkipFlagParsing: true, HideHelpCommand: true,
		Action: func(ctx context.Context, c *cli.Command) error { return runStreaming(ctx, c.Args().Slice()) },
	}
}

func serveIfStreaming() {
	if yarn.Asked() == streaming.Name {
		yarn.ServeIfAsked(func(_ string, settings *conf.Settings) (engine.Program, error) { return streaming.New(settings) })
	}
}

func runStreaming(ctx context.Context, args []string) error {
	_, err := stream(ctx, args)
	if errors.Is(err, conf.ErrUsage) {
		return conf.BadUsage(fmt.Errorf("%w\nFor the flags, run: bobbin jar streaming -help", err))
	}
	return err
}

// stream runs a Streaming job, and reports whether it got as far as starting.
func stream(ctx context.Context, args []string) (started bool, err error) {
	r, err := streaming.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		_, err = fmt.Printf("Usage: %s\n\n%s\n\nFlags:\n%s", streamingUsage, streamingSummary, streaming.Help())
		return false, err
	} else if err != nil {
		return false, err
	}
	if id := os.Getenv(wire.DriverVariable); id != "" && conf.JobKey.Get(r.Settings) == "" {
		r.Settings.Set(conf.JobKey.Name, conf.Entry{Value: id, Source: conf.FromFlag})
	}
	program, err := streaming.New(r.Settings)
	if err != nil {
		return false, err
	}
	logger := console.New(os.Stderr, conf.LogLevel.Get(r.Settings)).Logger()
	for _, warning := range append(r.Warnings, program.Warnings()...) {
		logger.Warn(warning)
	}
	r.Background = r.Background && conf.Framework.Get(r.Settings) == "yarn"
	ctx, stop := driver.TakeProcess(ctx, r.Settings)
	defer stop()
	job, err := driver.Submit(ctx, driver.Submission{
		Program: program, Review: program.Review, Settings: r.Settings, Inputs: [][]string{r.Inputs}, Output: r.Output,
		Detach: r.Background, Served: true, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	})
	switch {
	case err != nil:
		return false, err
	case r.Background:
		logger.Info("Job is running in background.")
		_, err = fmt.Println(job.ID())
	default:
		if _, err = job.Watch(); err == nil {
			logger.Info("Output directory: " + r.Output)
		}
	}
	return true, err
}
