package main

import (
	"context"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/fsshell"
)

func fsCommand() *cli.Command {
	return &cli.Command{
		Name:            "fs",
		Usage:           "list, copy and remove files, here and on HDFS and S3",
		UsageText:       "bobbin fs [-D key=value]... [-conf FILE] [-fs URI] -COMMAND [ARGS]",
		Description:     "Takes the commands of hdfs dfs. To list them, run: bobbin fs -help",
		SkipFlagParsing: true, HideHelpCommand: true,
		Action: func(ctx context.Context, c *cli.Command) error { return runFS(ctx, c, nil) },
	}
}

// runFS puts options before those that were typed.
func runFS(ctx context.Context, c *cli.Command, options []string) error {
	ctx, stop := untilSignal(ctx)
	code := fsshell.Run(ctx, c.FullName(), append(options, c.Args().Slice()...), fsshell.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	if stop(); code != 0 {
		os.Exit(code) // it has said why
	}
	return nil
}
