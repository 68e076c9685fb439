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
	"time"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func jobCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "job", Usage: "list, see, profile, replay or kill MapReduce jobs", Category: "Using a cluster",
		UsageText: "bobbin job -list [all] [-json]\nbobbin job -status ID | -history ID [-json]\nbobbin job -wait ID\n" +
			"bobbin job -counter ID GROUP NAME\nbobbin job -profile ID|ATTEMPT [-seconds N] [-o FILE] [-stacks]\n" +
			"bobbin job -replay ATTEMPT [JOB] [-dir DIR] [-secret NAME]...\nbobbin job -kill ID | -kill-task ATTEMPT | -set-priority ID PRIORITY",
		Description: `-wait shows progress and counters, and exits as the job would have. Ctrl-C ends the
waiting, and not the job. -replay uses the executable that the cluster ran, unless JOB
names one as for "bobbin jar".

Example:
  id=$(bobbin jar wordcount -D framework.name=yarn -detach in out)
  bobbin job -profile $id
  bobbin job -wait $id`,
	}, func(flags *flag.FlagSet) action {
		flags.Bool("list", false, "list the jobs that have not ended, or with \"all\" every job")
		id, names := new(string), []string{"list"}
		for name, usage := range map[string]string{
			"status": "describe the job", "wait": "wait for the job", "kill": "kill the job", "counter": "print a counter of the job",
			"history": "list the task attempts, and their seconds in each stage, of the job", "profile": "take a CPU profile of the running job or attempt",
			"replay": "run on this machine the task of the attempt", "kill-task": "kill, and run again, the attempt",
			"set-priority": "set to a number, or to one of VERY_LOW to VERY_HIGH, the priority of the job",
		} {
			flags.StringVar(id, name, "", usage+" with this `ID`")
			names = append(names, name)
		}
		seconds, stacks := flags.Int("seconds", 5, "how long a profile lasts"), flags.Bool("stacks", false, "print the tasks' stacks, in place of a profile")
		path := flags.String("o", "", "the `file` for a profile (default ID.pprof)")
		dir, secrets := flags.String("dir", "", "a new `folder` for a replay (default: a temporary one)"), []string{}
		flags.Func("secret", "give a replay a secret, as for \"bobbin jar\"", func(s string) error {
			secrets = append(secrets, "-secret", s)
			return nil
		})
		return func(ctx context.Context, in *invocation) error {
			chosen, all := oneOf(flags, names...), slices.Equal(in.args, []string{"all"})
			optional := chosen == "list" && all || chosen == "replay" && len(in.args) == 1
			switch arguments := map[string]int{"counter": 2, "set-priority": 1}[chosen]; {
			case chosen == "" || len(in.args) != arguments && !optional:
				return in.usagef("give one of -list [all], -status ID, -history ID, -wait ID, -counter ID GROUP NAME, -profile ID, -replay ATTEMPT, -kill ID, -kill-task ATTEMPT and -set-priority ID PRIORITY")
			case *seconds < 1 || *seconds > wire.MaxProbeSeconds:
				return in.usagef("a profile lasts from 1 to %d -seconds", wire.MaxProbeSeconds)
			case chosen == "set-priority":
				return prioritize(ctx, in, *id, in.args[0], "Changed job priority.")
			case chosen == "replay":
				return replay(ctx, in, *id, strings.Join(in.args, ""), *dir, secrets)
			}
			return in.withClient(func(c *jobclient.Client) error {
				switch chosen {
				case "list":
					return listJobs(ctx, in, c, func(a jobclient.Application) bool { return all || a.Finished.IsZero() })
				case "wait":
					return waitFor(ctx, c, *id)
				case "history":
					return printHistory(ctx, in, c, *id)
				case "kill-task":
					return c.KillAttempt(ctx, *id)
				case "profile":
					if *stacks {
						return printStacks(ctx, c, *id)
					}
					return writeProfile(ctx, c, *id, time.Duration(*seconds)*time.Second, cmp.Or(*path, *id+".pprof"))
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
	} else if app.Type != jobclient.TypeMapReduce {
		fmt.Fprintln(os.Stderr, "Waiting for", app.ID)
		return awaitCopies(ctx, c, job, nil)
	}
	_, err = job.Watch()
	return err
}

func listJobs(ctx context.Context, in *invocation, c *jobclient.Client, wanted func(jobclient.Application) bool) error {
	apps, err := c.Applications(ctx)
	if err != nil {
		return err
	}
	if apps = slices.DeleteFunc(apps, func(a jobclient.Application) bool { return a.Job == nil || !wanted(a) }); in.asJSON {
		return printJSON(apps)
	}
	fmt.Printf("Total jobs:%d\n", len(apps))
	const row = "%23s\t%40s\t%10s\t%14v\t%12s\t%12s\t%10s\t%15v\t%15v\t%8s\t%8s\t%10s\t%10s\n"
	fmt.Printf(row, "JobId", "JobName", "State", "StartTime", "UserName", "Queue", "Priority", "UsedContainers", "RsvdContainers", "UsedMem", "RsvdMem", "NeededMem", "AM info")
	for _, a := range apps {
		memory := fmt.Sprintf("%dM", a.Allocated.MemoryMB)
		fmt.Printf(row, a.Job.ID, cell(a.Name), a.Job.State, milliseconds(a.Submitted), a.User, a.Queue, conf.PriorityName(a.Priority), a.Containers, 0, memory, "0M", memory, a.MasterNode)
	}
	return nil
}

func actOnJob(ctx context.Context, in *invocation, c *jobclient.Client, chosen, id string) error {
	a, err := c.Application(ctx, id)
	switch {
	case chosen == "kill" && errors.Is(err, jobclient.ErrDenied): // so that the audit log has what was denied
		_, refusal := c.Kill(ctx, id)
		return cmp.Or(refusal, err)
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
		if a.Waiting+a.Limited != "" {
			fmt.Println(diagnostics(a))
		}
		fmt.Println("Time in tasks:", a.Job.Times)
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
