package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/localcluster"
	"github.com/bobbin-mr/bobbin/jobclient"
)

const maxLocalNodes = 100

func clusterCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "cluster", Usage: "start, see or stop a cluster on this machine", Category: "Operating a cluster",
		UsageText: "bobbin cluster start [-dir DIR] [-resourcemanagers N] [-nodemanagers N] [-D key=value]...\n" +
			"bobbin cluster status [-dir DIR] [-json]\nbobbin cluster stop [-dir DIR]",
		Description: `Runs real daemons on loopback. On a folder that exists, start starts whichever are
down, with their data. Settings given to start are kept, for every daemon.

Example:
  bobbin cluster start -resourcemanagers 3 -nodemanagers 3
  bobbin jar wordcount -D framework.name=yarn in out
  bobbin cluster stop`,
	}, func(flags *flag.FlagSet) action {
		o := localcluster.Options{Ask: nodeReports, Settings: map[string]string{}}
		flags.StringVar(&o.Dir, "dir", conf.LocalClusterDir(), "the cluster's `folder`")
		flags.IntVar(&o.Managers, "resourcemanagers", 0, "how many resource managers a new cluster has: 1, 3 or 5 (default 1)")
		flags.IntVar(&o.Nodes, "nodemanagers", 0, "how many node managers it has at least; they share the machine (default 1)")
		return func(ctx context.Context, in *invocation) error {
			switch {
			case len(in.args) != 1:
			case in.args[0] == "start":
				return startCluster(ctx, in, o)
			case in.args[0] == "status":
				return printDaemons(ctx, in, o.Dir)
			case in.args[0] == "stop":
				return localcluster.Stop(ctx, o.Dir)
			}
			return in.usagef("give one of start, status and stop")
		}
	})
}

func startCluster(ctx context.Context, in *invocation, o localcluster.Options) error {
	if !slices.Contains([]int{0, 1, 3, 5}, o.Managers) || o.Nodes < 0 || o.Nodes > maxLocalNodes {
		return in.usagef("a cluster here has 1, 3 or 5 resource managers, and up to %d node managers", maxLocalNodes)
	}
	if err := in.review(); err != nil {
		return err
	}
	for _, key := range in.settings.Keys() {
		if entry, _ := in.settings.Entry(key); !entry.Shared && entry.Source != conf.FromDefault {
			o.Settings[key], _ = in.settings.Lookup(key)
		}
	}
	if err := localcluster.Start(ctx, o); err != nil {
		return err
	}
	how := "bobbin jar wordcount -D framework.name=yarn IN OUT"
	if o.Dir != conf.LocalClusterDir() {
		how = "bobbin -config " + filepath.Join(o.Dir, creds.ClientDir) + " jar wordcount IN OUT"
	}
	link, err := signInLink(ctx, o.Dir)
	if err != nil {
		return err
	}
	defer fmt.Fprintf(os.Stderr, "The cluster in %s is ready. Try: %s\nThis link signs you in to its web UI for a day:\n%s\n", o.Dir, how, link)
	return printDaemons(ctx, in, o.Dir)
}

// ownClient has the cluster's own token, whatever the environment holds.
func ownClient(clientDir string) (*jobclient.Client, error) {
	token, err := os.ReadFile(filepath.Join(clientDir, creds.TokenFile))
	if err != nil {
		return nil, err
	}
	return jobclient.Connect(jobclient.Options{ConfigDir: clientDir, Token: strings.TrimSpace(string(token))})
}

// signInLink has a new token, since a link ends up in a browser's history. It is in the fragment, which is never sent.
func signInLink(ctx context.Context, dir string) (string, error) {
	client, err := ownClient(filepath.Join(dir, creds.ClientDir))
	if err != nil {
		return "", err
	}
	defer client.Close()
	_, secret, err := client.CreateToken(ctx, localcluster.AdminName(), creds.Admin, nil, 24*time.Hour)
	daemons, statusErr := localcluster.Status(ctx, dir)
	if err = errors.Join(err, statusErr); err != nil {
		return "", err
	}
	return daemons[0].URL + "/cluster#token=" + secret, nil
}

func nodeReports(ctx context.Context, clientDir string) (map[string]string, error) {
	client, err := ownClient(clientDir)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	nodes, err := client.Nodes(ctx)
	reports := map[string]string{}
	for _, node := range nodes {
		if _, known := reports[node.ID]; node.Usable {
			reports[node.ID] = "" // even if one of its disks is bad
		} else if node.State == "UNHEALTHY" && !known {
			reports[node.ID] = node.HealthReport
		}
	}
	return reports, err
}

func printDaemons(ctx context.Context, in *invocation, dir string) error {
	daemons, err := localcluster.Status(ctx, dir)
	if err != nil {
		return err
	} else if in.asJSON {
		return printJSON(daemons)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tSTATE\tPID\tURL")
	for _, d := range daemons {
		state, pid := "running", fmt.Sprint(d.PID)
		if d.Leader {
			state = "leader"
		} else if !d.Running {
			state, pid = "down", "-"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", d.Name, d.Role, state, pid, d.URL)
	}
	return table.Flush()
}
