package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/localcluster"
)

func daemonCommand(name, usage string, run func(context.Context, *conf.Settings, *slog.Logger) error) *cli.Command {
	return withSettings(&cli.Command{
		Name: name, Usage: usage, Category: "Operating a cluster",
		UsageText: "bobbin " + name + " [-config DIR] [-D key=value]...",
		Description: fmt.Sprintf("Runs in the foreground until Ctrl-C, or SIGTERM, at which it first hands on its work.\n"+
			"DIR is the folder %s that \"bobbin init\" made.\n\nExample:\n  bobbin %[1]s -config /etc/bobbin/%[1]s", name),
	}, func(*flag.FlagSet) action {
		return func(ctx context.Context, in *invocation) error {
			if len(in.args) > 0 {
				return in.usagef("unexpected argument %q", in.args[0])
			}
			if err := in.review(); err != nil {
				return err
			}
			return run(ctx, in.settings, in.logger())
		}
	})
}

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "make the keys and settings of a real cluster", Category: "Operating a cluster",
		UsageText: "bobbin init DIR -resourcemanagers HOST,... [-join NAME]",
		Description: `Makes a certificate authority, and a bundle for each role, in DIR.

Example:
  bobbin init keys -resourcemanagers rm1.example.com,rm2.example.com,rm3.example.com`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "resourcemanagers", Usage: "the 1, 3 or 5 `HOSTS` that will run them"},
			&cli.StringFlag{Name: "join", Usage: "one DNS `NAME` for all of those, by which nodes find them in place of HOSTS"},
		},
		HideHelpCommand: true,
		Action: func(_ context.Context, c *cli.Command) error {
			dir, hosts := c.Args().First(), strings.FieldsFunc(c.String("resourcemanagers"), func(r rune) bool { return r == ',' || r == ' ' })
			if c.NArg() != 1 {
				return usagef(c, "name one folder")
			}
			if err := localcluster.CheckHosts(hosts); err != nil {
				return usagef(c, "%v", err)
			}
			join := hosts
			if c.IsSet("join") {
				join = []string{c.String("join")}
			}
			if err := localcluster.CheckHosts(join); err != nil {
				return usagef(c, "-join: %v", err)
			}
			if err := localcluster.Init(dir, hosts, join); err != nil {
				return err
			}
			fmt.Printf(`Copy each folder privately to where it is used:
  %s  to each of %s, and run: bobbin resourcemanager -config FOLDER
  %s      to each node, and run as root: bobbin nodemanager -config FOLDER
  %s           is an admin's; use it with: bobbin -config FOLDER ...
  %s       to where Prometheus runs; it holds a viewer's token
  %s        can renew the bundles; keep it off the cluster
`, filepath.Join(dir, "resourcemanager"), strings.Join(hosts, ", "), filepath.Join(dir, "nodemanager"), filepath.Join(dir, "client"),
				filepath.Join(dir, "prometheus"), filepath.Join(dir, "authority"))
			return nil
		},
	}
}
