package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/doctor"
)

func doctorCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "doctor", Usage: "find what is wrong with a cluster, and say what to do", Category: "Operating a cluster",
		UsageText: "bobbin doctor [-config DIR] [-json] [FOLDER]...",
		Description: `Checks settings, credentials, the network, clocks, versions and storage. With an admin's
token it also has the daemons try each other. With a daemon's bundle as DIR it checks
what that daemon needs of this machine. In each FOLDER it makes and removes a file.
It exits with 1 if it finds an error, and with 0 for warnings.

Examples:
  bobbin doctor /shared hdfs://namenode/data
  sudo bobbin doctor -config /etc/bobbin/nodemanager`,
		Metadata: map[string]any{diagnoses: true},
	}, func(*flag.FlagSet) action { return runDoctor })
}

func runDoctor(ctx context.Context, in *invocation) error {
	if len(in.args) > doctor.MaxPaths {
		return in.usagef("name up to %d folders", doctor.MaxPaths)
	}
	findings := doctor.Run(ctx, in.settings, in.unread, in.args)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var err error
	if in.asJSON {
		err = printJSON(findings)
	} else {
		printFindings(findings)
	}
	if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Error }) {
		return errors.Join(err, errors.New("there are errors to mend"))
	}
	return err
}

func printFindings(findings []doctor.Finding) {
	for _, f := range findings {
		fmt.Printf("%-8s %-12s %s\n", f.Level, f.Check, cell(f.What))
		if f.Advice != "" {
			fmt.Printf("%21s %s\n", "->", f.Advice)
		}
	}
}
