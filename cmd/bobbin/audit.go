package main

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/jobclient"
)

func auditCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "audit", Usage: "see who submitted, killed or changed what", Category: "Operating a cluster",
		UsageText:   "bobbin audit [-user NAME] [-target ID] [-since DURATION]",
		Description: "Prints a line of JSON for each record, the oldest first. It needs an admin's token.\n\nExample:\n  bobbin audit -since 24h -target job_1700000000000_0007",
	}, func(flags *flag.FlagSet) action {
		var filter jobclient.AuditFilter
		flags.StringVar(&filter.User, "user", "", "only what the user of this `name` did")
		flags.StringVar(&filter.Target, "target", "", "only what was done to the job, application, token, node or member with this `ID`")
		since := flags.Duration("since", 0, "only what was done in so long a `time`, such as 90m")
		return func(ctx context.Context, in *invocation) error {
			if len(in.args) > 0 || *since < 0 {
				return in.usagef("give only flags, and a time that is not negative")
			} else if *since > 0 {
				filter.Since = time.Now().Add(-*since)
			}
			lines := json.NewEncoder(os.Stdout)
			return in.withClient(func(c *jobclient.Client) error {
				return c.Audit(ctx, filter, func(r jobclient.AuditRecord) error { return lines.Encode(r) })
			})
		}
	})
}
