package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/jobclient"
	"github.com/bobbin-mr/bobbin/resourcemanager"
)

func rmadminCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "rmadmin", Usage: "change the queues and resource managers, drain nodes, save and restore", Category: "Operating a cluster",
		UsageText: "bobbin rmadmin -refreshQueues [FILE] [-json]\nbobbin rmadmin -getAllServiceState [-json]\nbobbin rmadmin -addMember RM | -removeMember RM | -transitionToActive RM\n" +
			"bobbin rmadmin -drain NODE [-seconds N]\nbobbin rmadmin -saveSnapshot FILE\nbobbin rmadmin -config BUNDLE -restoreSnapshot FILE | -recover",
		Description: `RM is a resource manager's ID or address, and NODE a node's address.

-refreshQueues applies the whole of a capacity-scheduler.xml, or none of it. With no
FILE, the leader reads its own.

The last two are for when a majority of the resource managers is gone for good. Stop
them all, run one of the two where a resource manager runs, with its settings, and then
start that one, and the others on empty data folders. Jobs that had not ended fail.

Example:
  bobbin rmadmin -drain 192.0.2.4:8041 -seconds 300`,
	}, func(flags *flag.FlagSet) action {
		flags.Bool("getAllServiceState", false, "list the resource managers")
		flags.Bool("refreshQueues", false, "replace the queues' settings")
		flags.Bool("recover", false, "make this stopped resource manager the first of the cluster, with the state that it has")
		value, seconds := new(string), flags.Int("seconds", 0, "how long a node may drain (default: its own setting)")
		names := []string{"refreshQueues", "getAllServiceState", "recover"}
		for name, usage := range map[string]string{
			"addMember": "make a member of this `RM`, which has been started on an empty folder", "removeMember": "take this `RM` out of the group",
			"transitionToActive": "hand the leadership to this `RM`", "drain": "have this `NODE` finish its tasks, hand on its map output and exit",
			"saveSnapshot": "save the cluster's state and history to this `FILE`", "restoreSnapshot": "make this empty resource manager the first of the cluster in this `FILE`",
		} {
			flags.StringVar(value, name, "", usage)
			names = append(names, name)
		}
		return func(ctx context.Context, in *invocation) error {
			switch chosen := oneOf(flags, names...); {
			case chosen == "refreshQueues" && len(in.args) <= 1 && !slices.Contains(in.args, ""):
				return in.withClient(func(c *jobclient.Client) error { return refreshQueues(ctx, in, c, strings.Join(in.args, "")) })
			case chosen == "" || len(in.args) > 0:
				return in.usagef("give one of -refreshQueues [FILE], -getAllServiceState, -addMember, -removeMember, -transitionToActive, -drain, -saveSnapshot, -restoreSnapshot and -recover")
			case chosen == "recover" || chosen == "restoreSnapshot":
				return refound(in, chosen, *value)
			default:
				return in.withClient(func(c *jobclient.Client) error { return operate(ctx, in, c, chosen, *value, *seconds) })
			}
		}
	})
}

func refound(in *invocation, chosen, path string) error {
	if err := in.review(); err != nil {
		return err
	} else if chosen == "recover" {
		return resourcemanager.Recover(in.settings, in.logger())
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return resourcemanager.Restore(in.settings, in.logger(), file)
}

func operate(ctx context.Context, in *invocation, c *jobclient.Client, chosen, value string, seconds int) (err error) {
	switch chosen {
	case "drain":
		return drain(ctx, c, value, time.Duration(seconds)*time.Second)
	case "saveSnapshot":
		return c.SaveSnapshot(ctx, func(snapshot io.Reader) error {
			_, err := storage.Install(filepath.Dir(value), func(w io.Writer) (string, error) {
				_, err := io.Copy(w, snapshot)
				return value, err
			})
			return err
		})
	case "addMember":
		err = c.AddManager(ctx, value)
	case "removeMember":
		err = c.RemoveManager(ctx, value)
	case "transitionToActive":
		err = c.Lead(ctx, value)
	}
	if err != nil {
		return err
	}
	managers, err := c.Managers(ctx)
	if err != nil {
		return err
	} else if in.asJSON {
		return printJSON(managers)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tADDRESS\tROLE\tVERSION")
	for _, m := range managers {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cell(m.ID), cell(cmp.Or(m.Address, "down")), m.Role, cell(cmp.Or(m.Version, "-")))
	}
	return table.Flush()
}

// drain returns once the node has left.
func drain(ctx context.Context, c *jobclient.Client, node string, within time.Duration) error {
	if err := c.Drain(ctx, node, within); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Waiting for", node, "to drain")
	for tick, seen := time.Tick(200*time.Millisecond), false; ; <-tick {
		nodes, err := c.Nodes(ctx)
		if nodes = slices.DeleteFunc(nodes, func(n jobclient.Node) bool { return n.ID != node }); err != nil || len(nodes) == 0 {
			return err
		}
		switch now := slices.MaxFunc(nodes, func(a, b jobclient.Node) int { return a.Since.Compare(b.Since) }); {
		case now.State == "LOST":
			return errors.New(node + " was lost as it drained")
		case now.State == "DECOMMISSIONING":
			seen = true
		case now.State == "SHUTDOWN" || seen: // it may have been started again
			return nil
		}
	}
}
