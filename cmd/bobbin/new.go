package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/scaffold"
)

func newCommand() *cli.Command {
	return &cli.Command{
		Name:      "new",
		Usage:     "start a job of your own, or add the SDK to a Go module",
		UsageText: "bobbin new DIR",
		Description: `Makes DIR a Go module with a job, its test and a copy of the SDK. If DIR is
already a module, it gets only the SDK, in place of any earlier copy.

Examples:
  bobbin new myjob && bobbin jar ./myjob in out
  bobbin new .          in a module of yours, or after upgrading Bobbin`,
		HideHelpCommand: true,
		Action:          runNew,
	}
}

func runNew(ctx context.Context, c *cli.Command) error {
	dir := c.Args().First()
	if c.NArg() != 1 || dir == "" {
		return usagef(c, "name one folder, as in: bobbin new myjob")
	}
	if scaffold.IsModule(dir) {
		if err := scaffold.AddSDK(ctx, dir); err != nil {
			return err
		}
		fmt.Printf("The module in %s now has the SDK, in %s. Import github.com/bobbin-mr/bobbin/mapreduce.\n", dir, scaffold.CopyDir)
		return nil
	}
	if err := scaffold.NewJob(ctx, dir); err != nil {
		return err
	}
	if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, ".") {
		dir = "./" + dir
	}
	typed := dir
	if strings.Contains(dir, " ") {
		typed = `"` + dir + `"`
	}
	fmt.Printf("The job is in %s.\n  Run it:   bobbin jar %s IN OUT\n  Test it:  go -C %[2]s test\n", filepath.Join(dir, "main.go"), typed)
	return nil
}
