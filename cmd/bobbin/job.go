package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func jobCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "job", Usage: "list, see, wait for or kill MapReduce jobs", Category: "Using a cluster",
		UsageText: "bobbin job -list [all] [-json]\nbobbin job -status ID [-json]\nbobbin job -wait ID\n" +
			"bobbin job -counter ID GROUP NAME\nbobbin job -kill ID",
		Description: `-wait shows progress and counters, and exits as the job would have. Ctrl-C ends the
waiting, and not the job.

Example:
  id=$(bobbin jar wordcount -D framework.name=yarn -detach in out)
  bobbin job -wait $id`,
	}, func(flags *flag.FlagSet) action {
		flags.Bool("list", false, "list the jobs that have not ended, or with \"all\" every job")
		id := new(string)
		for name, usage := range map[string]string{"status": "describe", "wait": "wait for", "kill": "kill", "counter": "print a counter of"} {
			flags.StringVar(id, name, "", usage+" the job with this `ID`")
		}
		return func(ctx context.Context, in *invocation) error {
			chosen, all := oneOf(flags, "list", "status", "wait", "kill", "counter"), slices.Equal(in.args, []string{"all"})
			if arguments := map[string]int{"counter": 2}[chosen]; chosen == "" || len(in.args) != arguments && (chosen != "list" || !all) {
				return in.usagef("give one of -list [all], -status ID, -wait ID, -counter ID GROUP NAME and -kill ID")
			}
			return in.withClient(func(c *jobclient.Client) error {
				switch chosen {
				case "list":
					return listJobs(ctx, in, c, all)
				case "wait":
					return waitFor(ctx, c, *id)
				}
				return actOnJob(ctx, in, c, chosen, *id)
			})
		}
	})
}

func waitFor(ctx context.Context, c *jobclient.Client, id string) error {
	app, err := c.Application(ctx, id)
	if err != nil {
		return err
	}
	job, err := c.Job(ctx, id)
	if err != nil {
		return err
	} else if app.Type == jobclient.TypeCommand {
		fmt.Fprintln(os.Stderr, "Waiting for", app.ID)
		return awaitCopies(ctx, c, job, nil)
	}
	_, err = job.Watch()
	return err
}

func listJobs(ctx context.Context, in *invocation, c *jobclient.Client, all bool) error {
	apps, err := c.Applications(ctx)
	if err != nil {
		return err
	}
	if apps = slices.DeleteFunc(apps, func(a jobclient.Application) bool { return a.Job == nil || !all && !a.Finished.IsZero() }); in.asJSON {
		return printJSON(apps)
	}
	fmt.Printf("Total jobs:%d\n", len(apps))
	const row = "%23s\t%40s\t%10s\t%14v\t%12s\t%12s\t%10s\t%15v\t%15v\t%8s\t%8s\t%10s\t%10s\n"
	fmt.Printf(row, "JobId", "JobName", "State", "StartTime", "UserName", "Queue", "Priority", "UsedContainers", "RsvdContainers", "UsedMem", "RsvdMem", "NeededMem", "AM info")
	for _, a := range apps {
		memory := fmt.Sprintf("%dM", a.Allocated.MemoryMB)
		fmt.Printf(row, a.Job.ID, cell(a.Name), a.Job.State, milliseconds(a.Submitted), a.User, a.Queue, "DEFAULT", a.Containers, 0, memory, "0M", memory, a.MasterNode)
	}
	return nil
}

func actOnJob(ctx context.Context, in *invocation, c *jobclient.Client, chosen, id string) error {
	a, err := c.Application(ctx, id)
	switch {
	case err != nil:
		return err
	case a.Job == nil:
		return fmt.Errorf("%s is not a MapReduce job; see \"bobbin application\"", a.ID)
	case chosen == "kill":
		if a, err = c.Kill(ctx, id); err == nil && a.Job.State != string(jobclient.Killed) {
			return fmt.Errorf("%s could not be killed, since it has already %s", a.Job.ID, a.Job.State)
		} else if err == nil {
			fmt.Println("Killed job", a.Job.ID)
		}
		return err
	case chosen == "counter":
		value, ok := a.Job.Counters.Lookup(in.args[0], in.args[1])
		if !ok {
			return fmt.Errorf("%s has no counter %q in the group %q", a.Job.ID, in.args[1], in.args[0])
		}
		fmt.Println(value)
	case in.asJSON:
		return printJSON(a)
	default:
		fmt.Printf("Job: %s\nNumber of maps: %d\nNumber of reduces: %d\nmap() completion: %s\nreduce() completion: %s\nJob state: %s\nreason for failure: %s\n",
			a.Job.ID, a.Job.Maps, a.Job.Reduces, completion(a.Job.MapProgress), completion(a.Job.ReduceProgress), a.Job.State, console.Safe(a.Diagnostics))
		if a.Waiting != "" {
			fmt.Println(diagnostics(a))
		}
		fmt.Println(console.Safe(a.Job.Counters.String()))
	}
	return nil
}

func completion(fraction float64) string {
	if fraction == 0 || fraction == 1 {
		return fmt.Sprintf("%.1f", fraction)
	}
	return fmt.Sprint(float32(fraction))
}
