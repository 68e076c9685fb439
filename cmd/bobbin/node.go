package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/jobclient"
)

func nodeCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "node", Usage: "list or see nodes", Category: "Using a cluster",
		UsageText:   "bobbin node -list [-all] [-states A,B] [-showDetails] [-json]\nbobbin node -status ID [-json]",
		Description: "A node's ID is its host and port.\n\nExample:\n  bobbin node -list -all",
	}, func(flags *flag.FlagSet) action {
		flags.Bool("list", false, "list nodes; by default, those that are RUNNING")
		id, states := flags.String("status", "", "describe the node with this `ID`"), commaList(flags, "states", "list only these `states`")
		all, details := flags.Bool("all", false, "list nodes in every state"), flags.Bool("showDetails", false, "list each node's room too")
		return func(ctx context.Context, in *invocation) error {
			chosen := oneOf(flags, "list", "status")
			if chosen == "" || len(in.args) > 0 {
				return in.usagef("give one of -list and -status ID")
			}
			if err := in.checkFilter(*states, "NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONING", "DECOMMISSIONED", "LOST", "REBOOTED", "SHUTDOWN"); err != nil {
				return err
			}
			if len(*states) == 0 && !*all {
				*states = []string{"RUNNING"}
			}
			return in.withClient(func(c *jobclient.Client) error {
				nodes, err := c.Nodes(ctx)
				if err != nil {
					return err
				} else if chosen == "status" {
					return showNode(in, nodes, *id)
				}
				return listNodes(in, slices.DeleteFunc(nodes, func(n jobclient.Node) bool { return !matches(*states, n.State) }), *details)
			})
		}
	})
}

func webAddress(n jobclient.Node) string { return n.URL[strings.LastIndex(n.URL, "/")+1:] }

func listNodes(in *invocation, nodes []jobclient.Node, details bool) error {
	if in.asJSON {
		return printJSON(nodes)
	}
	fmt.Printf("Total Nodes:%d\n", len(nodes))
	const row = "%16s\t%15s\t%17s\t%28v\n"
	fmt.Printf(row, "Node-Id", "Node-State", "Node-Http-Address", "Number-of-Running-Containers")
	for _, n := range nodes {
		fmt.Printf(row, cell(n.ID), n.State, cell(webAddress(n)), n.Containers)
		if details {
			printReport("Detailed Node Information", "Configured Resources", room(n.Capacity),
				"Allocated Resources", room(n.Used), "Health-Report", n.HealthReport,
				"Memory-Limit", n.MemoryLimit, "CPU-Limit", n.CPULimit)
		}
	}
	return nil
}

func showNode(in *invocation, nodes []jobclient.Node, id string) error {
	if nodes = slices.DeleteFunc(nodes, func(n jobclient.Node) bool { return n.ID != id }); len(nodes) == 0 {
		return fmt.Errorf("there is no node %s; \"bobbin node -list -all\" lists them", id)
	}
	n := slices.MaxFunc(nodes, func(a, b jobclient.Node) int { return a.Since.Compare(b.Since) }) // an earlier one may have had the address
	if in.asJSON {
		return printJSON(n)
	}
	printReport("Node Report", "Node-Id", n.ID, "Node-State", n.State, "Node-Http-Address", webAddress(n), "In-State-Since", n.Since.Format(time.RFC3339),
		"Health-Report", n.HealthReport, "Containers", n.Containers, "Platform", n.Platform,
		"Memory-Used", fmt.Sprintf("%dMB", n.Used.MemoryMB), "Memory-Capacity", fmt.Sprintf("%dMB", n.Capacity.MemoryMB),
		"CPU-Used", fmt.Sprintf("%d vcores", n.Used.VCores), "CPU-Capacity", fmt.Sprintf("%d vcores", n.Capacity.VCores),
		"Memory-Limit", n.MemoryLimit, "CPU-Limit", n.CPULimit)
	return nil
}
