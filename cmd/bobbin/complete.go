package main

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"
)

// Shells offer what these print, and files if none of it fits. The library
// completes commands by itself, but does not know the flags that we parse.

func complete(c *cli.Command, flags *flag.FlagSet) {
	if args := c.Args().Slice(); len(args) > 0 && strings.HasPrefix(args[len(args)-1], "-") {
		flags.VisitAll(func(f *flag.Flag) { fmt.Println("-" + f.Name) })
	}
}

func completeJob(_ context.Context, c *cli.Command) {
	if c.NArg() == 0 {
		fmt.Println(strings.Join(builtInNames(), "\n"))
	}
}
