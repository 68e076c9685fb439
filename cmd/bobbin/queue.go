package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func queueCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "queue", Usage: "list or see queues, and your rights in them", Category: "Using a cluster",
		UsageText:   "bobbin queue -list [all | PARENT] [-json]\nbobbin queue -status QUEUE | -info QUEUE [-showJobs] [-json]\nbobbin queue -showacls [-json]",
		Description: "A queue is named by its path, or by an end of that which no other has.\n\nExample:\n  bobbin queue -status analytics",
	}, func(flags *flag.FlagSet) action {
		flags.Bool("list", false, "list every queue, or those directly under a parent")
		flags.Bool("showacls", false, "list what you may do in each queue")
		name, jobs := new(string), flags.Bool("showJobs", false, "with -info, list the queue's unfinished jobs too")
		flags.StringVar(name, "status", "", "describe this `queue` as yarn does, with its users")
		flags.StringVar(name, "info", "", "describe this `queue` as mapred does")
		return func(ctx context.Context, in *invocation) error {
			chosen := oneOf(flags, "list", "status", "info", "showacls")
			if chosen == "" || len(in.args) > map[string]int{"list": 1}[chosen] || *jobs && chosen != "info" {
				return in.usagef("give one of -list [all | PARENT], -status QUEUE, -info QUEUE [-showJobs] and -showacls")
			}
			return in.withClient(func(c *jobclient.Client) error {
				queues, err := c.Queues(ctx)
				switch {
				case err != nil:
					return err
				case chosen == "list":
					return listQueues(in, queues)
				case chosen == "showacls":
					return showRights(in, queues)
				}
				q, err := findQueue(queues, *name)
				switch {
				case err != nil:
					return err
				case chosen == "info":
					return showQueueInfo(ctx, in, c, q, *jobs)
				}
				return showQueue(in, q)
			})
		}
	})
}

func findQueue(queues []jobclient.Queue, name string) (q jobclient.Queue, err error) {
	if i := slices.IndexFunc(queues, func(q jobclient.Queue) bool { return q.Path == name }); i >= 0 {
		return queues[i], nil
	}
	switch found := slices.DeleteFunc(slices.Clone(queues), func(q jobclient.Queue) bool { return !strings.HasSuffix(q.Path, "."+name) }); len(found) {
	case 0:
		return q, fmt.Errorf("there is no queue %.80q; \"bobbin queue -list\" lists them", name)
	case 1:
		return found[0], nil
	default:
		return q, fmt.Errorf("the queue %s could be %s or %s; give its whole path", name, found[0].Path, found[1].Path)
	}
}

func hundredths(percent float64) string { return fmt.Sprintf("%.2f%%", percent) }

func room(s jobclient.Size) string {
	return fmt.Sprintf("<memory:%d, vCores:%d>", s.MemoryMB, s.VCores)
}

// orNone shows a number that is not set.
func orNone[N int | float64](n N) string {
	if n == 0 {
		return "-"
	}
	return fmt.Sprint(n)
}

func listQueues(in *invocation, queues []jobclient.Queue) error {
	if len(in.args) == 1 && in.args[0] != "all" {
		parent, err := findQueue(queues, in.args[0])
		if err != nil {
			return err
		}
		queues = slices.DeleteFunc(queues, func(q jobclient.Queue) bool { return !slices.Contains(parent.Children, q.Path) })
	}
	return printQueues(in, queues)
}

func printQueues(in *invocation, queues []jobclient.Queue) error {
	if in.asJSON {
		return printJSON(queues)
	}
	fmt.Printf("%d queues were found\n", len(queues))
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Queue Name\tQueue Path\tState\tCapacity\tCurrent Capacity\tMaximum Capacity\tWeight\tMaximum Parallel Apps\tRunning\tWaiting")
	for _, q := range queues {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%d\t%d\n", cell(q.Name), cell(q.Path), q.State, hundredths(q.Capacity), hundredths(q.UsedCapacity),
			hundredths(q.MaximumCapacity), orNone(q.Weight), orNone(q.MaxParallel), q.ActiveApplications, q.PendingApplications)
	}
	return table.Flush()
}

func showQueue(in *invocation, q jobclient.Queue) error {
	if in.asJSON {
		return printJSON(q)
	}
	pairs := []any{
		"State", q.State, "Capacity", hundredths(q.Capacity), "Current Capacity", hundredths(q.UsedCapacity), "Maximum Capacity", hundredths(q.MaximumCapacity),
		"Weight", orNone(q.Weight), "Maximum Parallel Apps", orNone(q.MaxParallel), "Preemption", map[bool]string{true: "enabled", false: "disabled"}[q.Preemption],
		"Ordering", q.Ordering, "Guaranteed Resources", room(q.Guaranteed), "Maximum Resources", room(q.Maximum), "Used Resources", room(q.Used), "Pending Resources", room(q.Pending),
		"Applications", fmt.Sprintf("%d running, %d waiting", q.ActiveApplications, q.PendingApplications),
	}
	for _, u := range q.Users {
		pairs = append(pairs, "User "+u.User, fmt.Sprintf("holds %s, waits for %s, limit %s", room(u.Used), room(u.Pending), room(u.Limit)))
	}
	fmt.Printf("Queue Information : \nScheduler Name : CapacityScheduler\nQueue Name : %s\nQueue Path : %s\n", cell(q.Name), cell(q.Path))
	printPairs(pairs...)
	return nil
}

func showQueueInfo(ctx context.Context, in *invocation, c *jobclient.Client, q jobclient.Queue, jobs bool) error {
	if in.asJSON && !jobs {
		return printJSON(q)
	} else if !in.asJSON {
		fmt.Printf("======================\nQueue Name : %s \nQueue State : %s \nScheduling Info : Capacity: %.1f, MaximumCapacity: %.1f, CurrentCapacity: %.1f \n",
			cell(q.Name), strings.ToLower(q.State), q.Capacity, q.MaximumCapacity, q.UsedCapacity)
	}
	if !jobs {
		return nil
	}
	return listJobs(ctx, in, c, func(a jobclient.Application) bool { return a.Finished.IsZero() && wire.InQueue(a.QueuePath, q.Path) })
}

func showRights(in *invocation, queues []jobclient.Queue) error {
	rights := map[string][]string{}
	for _, q := range queues {
		if rights[q.Path] = []string{}; q.MayAdminister {
			rights[q.Path] = append(rights[q.Path], "ADMINISTER_QUEUE")
		}
		if q.MaySubmit {
			rights[q.Path] = append(rights[q.Path], "SUBMIT_APPLICATIONS")
		}
	}
	if in.asJSON {
		return printJSON(rights)
	}
	fmt.Print("Queue  Operations\n=====================\n")
	for _, q := range queues {
		fmt.Printf("%s  %s\n", cell(q.Path), strings.Join(rights[q.Path], ","))
	}
	return nil
}

func moveApplication(ctx context.Context, c *jobclient.Client, id, queue string) error {
	a, err := c.Move(ctx, id, queue)
	if err == nil {
		fmt.Printf("Moving application %s to queue %s\nSuccessfully completed move.\n", a.ID, cell(a.Queue))
	}
	return err
}

// prioritize says so if the cluster allows less than was asked for. Done is what it otherwise prints.
func prioritize(ctx context.Context, in *invocation, id, text, done string) error {
	priority, err := conf.ParsePriority(text)
	if priority == nil {
		return in.usagef("%.80q is not a priority: %v", text, cmp.Or(err, errors.New("it is empty")))
	}
	return in.withClient(func(c *jobclient.Client) error {
		a, err := c.SetPriority(ctx, id, int(*priority))
		if err == nil && a.Priority != int(*priority) {
			done = fmt.Sprintf("The priority of %s is %d, which is the most that you may have in the queue %s", a.ID, a.Priority, cell(a.Queue))
		}
		if err == nil {
			fmt.Println(done)
		}
		return err
	})
}

func refreshQueues(ctx context.Context, in *invocation, c *jobclient.Client, path string) error {
	warnings, err := c.RefreshQueues(ctx, path)
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "bobbin:", console.Safe(warning))
	}
	if err != nil {
		return err
	}
	queues, err := c.Queues(ctx)
	if err != nil {
		return err
	}
	return printQueues(in, queues)
}
