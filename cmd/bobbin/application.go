package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/jobclient"
)

func applicationCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "application", Aliases: []string{"app"}, Usage: "list, see, move or kill applications", Category: "Using a cluster",
		UsageText: "bobbin application -list [-appStates A,B] [-appTypes A,B] [-json]\n" +
			"bobbin application -status ID [-json]\nbobbin application -kill ID...\n" +
			"bobbin application -appId ID -changeQueue QUEUE | -updatePriority N | -updateLifetime SECONDS\nbobbin application -movetoqueue ID -queue QUEUE",
		Description: "An application is a job, or a command of \"bobbin run\".\n\nExample:\n  bobbin application -list -appStates ALL",
	}, func(flags *flag.FlagSet) action {
		flags.Bool("list", false, "list applications; by default, those that have not ended")
		status, kill := flags.String("status", "", "describe the application with this `ID`"), flags.String("kill", "", "kill the applications with these `IDs`")
		states, types := commaList(flags, "appStates", "list only these `states`, or ALL"), commaList(flags, "appTypes", "list only these `types`")
		id, queue := flags.String("appId", "", "the `ID` of the application to change"), flags.String("queue", "", "the `queue` for -movetoqueue")
		flags.StringVar(id, "movetoqueue", "", "move the application with this `ID` to -queue")
		flags.StringVar(queue, "changeQueue", "", "move the application to this `queue`")
		priority := flags.String("updatePriority", "", "give the application this `priority`; higher goes first")
		lifetime := flags.Int64("updateLifetime", 0, "have the application killed so many `seconds` from now, or sooner if its queue says so")
		return func(ctx context.Context, in *invocation) error {
			if err := in.checkFilter(*states, "NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"); err != nil {
				return err
			}
			switch chosen := oneOf(flags, "list", "status", "kill", "movetoqueue", "changeQueue", "updatePriority", "updateLifetime"); {
			case (chosen == "movetoqueue" || chosen == "changeQueue") && *id != "" && *queue != "" && len(in.args) == 0:
				return in.withClient(func(c *jobclient.Client) error { return moveApplication(ctx, c, *id, *queue) })
			case chosen == "updatePriority" && *id != "" && len(in.args) == 0:
				return prioritize(ctx, in, *id, *priority, "Successfully updated the application with id "+cell(*id)+" with priority '"+cell(*priority)+"'")
			case chosen == "updateLifetime" && *id != "" && len(in.args) == 0:
				return updateLifetime(ctx, in, *id, *lifetime)
			case chosen == "kill":
				return in.withClient(func(c *jobclient.Client) error { return killApplications(ctx, c, append([]string{*kill}, in.args...)) })
			case chosen == "list" && len(in.args) == 0:
				return in.withClient(func(c *jobclient.Client) error { return listApplications(ctx, in, c, *states, *types) })
			case chosen == "status" && len(in.args) == 0:
				return in.withClient(func(c *jobclient.Client) error { return showApplication(ctx, in, c, *status) })
			}
			return in.usagef("give one of -list, -status ID, -kill ID, -movetoqueue ID -queue QUEUE, and -appId ID with -changeQueue QUEUE, -updatePriority N or -updateLifetime SECONDS")
		}
	})
}

func percent(fraction float64) string { return fmt.Sprintf("%v%%", math.Round(fraction*1e4)/100) }

func milliseconds(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func listApplications(ctx context.Context, in *invocation, c *jobclient.Client, states, types []string) error {
	if len(states) == 0 {
		states = []string{"SUBMITTED", "ACCEPTED", "RUNNING"}
	}
	apps, err := c.Applications(ctx)
	if err != nil {
		return err
	}
	if apps = slices.DeleteFunc(apps, func(a jobclient.Application) bool { return !matches(states, a.State) || !matches(types, a.Type) }); in.asJSON {
		return printJSON(apps)
	}
	fmt.Printf("Total number of applications (application-types: [%s], states: [%s] and tags: []):%d\n",
		strings.ToUpper(strings.Join(types, ", ")), strings.ToUpper(strings.Join(states, ", ")), len(apps))
	const row = "%30s\t%20s\t%20s\t%10s\t%10s\t%18s\t%18s\t%15s\t%35s\n"
	fmt.Printf(row, "Application-Id", "Application-Name", "Application-Type", "User", "Queue", "State", "Final-State", "Progress", "Tracking-URL")
	for _, a := range apps {
		fmt.Printf(row, a.ID, cell(a.Name), cell(a.Type), a.User, a.Queue, a.State, a.FinalStatus, percent(a.Progress), "N/A")
	}
	return nil
}

// diagnostics says why an application ended, waits, or gets no more.
func diagnostics(a jobclient.Application) string {
	if a.Waiting != "" {
		return "Waiting: " + a.Waiting
	} else if a.Limited != "" {
		return "Limited: " + a.Limited
	}
	return a.Diagnostics
}

func showApplication(ctx context.Context, in *invocation, c *jobclient.Client, id string) error {
	a, err := c.Application(ctx, id)
	if err != nil {
		return err
	} else if in.asJSON {
		return printJSON(a)
	}
	expiry := "UNLIMITED"
	if !a.Expires.IsZero() {
		expiry = a.Expires.Format(time.RFC3339)
	}
	printReport("Application Report",
		"Application-Id", a.ID, "Application-Name", cell(a.Name), "Application-Type", cell(a.Type), "User", a.User, "Queue", a.Queue, "Application Priority", a.Priority,
		"Start-Time", milliseconds(a.Submitted), "Finish-Time", milliseconds(a.Finished), "Progress", percent(a.Progress),
		"State", a.State, "Final-State", a.FinalStatus, "AM Host", cmp.Or(a.MasterNode, "N/A"), "Attempts", a.Attempts,
		"Containers", fmt.Sprintf("%d, with %d MB and %d vcores", a.Containers, a.Allocated.MemoryMB, a.Allocated.VCores),
		"Preempted Containers", a.Preempted, "Diagnostics", diagnostics(a), "ExpiryTime", expiry)
	return nil
}

func updateLifetime(ctx context.Context, in *invocation, id string, seconds int64) error {
	if seconds < 1 || seconds > math.MaxInt32 {
		return in.usagef("-updateLifetime takes from 1 to %d seconds", math.MaxInt32)
	}
	return in.withClient(func(c *jobclient.Client) error {
		a, err := c.SetLifetime(ctx, id, time.Duration(seconds)*time.Second)
		if err == nil {
			fmt.Printf("Updated the lifetime of %s, as far as the queue %s allows. New expiry time is %s\n", a.ID, cell(a.Queue), a.Expires.Format(time.RFC3339))
		}
		return err
	})
}

func killApplications(ctx context.Context, c *jobclient.Client, ids []string) (errs error) {
	for _, id := range ids {
		a, err := c.Application(ctx, id)
		if err == nil && !a.Finished.IsZero() {
			fmt.Printf("Application %s has already finished \n", a.ID)
		} else if err == nil || errors.Is(err, jobclient.ErrDenied) { // so that the audit log has what was denied
			if _, err = c.Kill(ctx, id); err == nil {
				fmt.Println("Killing application", a.ID)
			}
		}
		errs = errors.Join(errs, err)
	}
	return errs
}
