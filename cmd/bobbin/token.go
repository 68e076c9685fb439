package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func tokenCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "token", Usage: "print your token, or create, list or revoke tokens", Category: "Operating a cluster",
		UsageText: "bobbin token\nbobbin token create -user NAME [-role viewer|user|admin] [-groups A,B] [-expires 90d] [-json]\n" +
			"bobbin token list [-json]\nbobbin token revoke ID",
		Description: `A user needs the client folder's ca.crt and yarn-site.xml, and a token of their own,
in the file "token" beside those or in BOBBIN_TOKEN.

Example:
  bobbin token create -user nightly-etl -role user -expires 365d`,
	}, func(flags *flag.FlagSet) action {
		user, role := flags.String("user", "", "whose token it is"), flags.String("role", creds.User, "viewer, user or admin")
		groups, expires := commaList(flags, "groups", "the user's `groups`"), flags.String("expires", "90d", "how long it lasts, such as 12h or 30d")
		return func(ctx context.Context, in *invocation) error {
			lifetime, err := parseLifetime(*expires)
			switch command := strings.Join(in.args, " "); {
			case command == "":
				return printOwnToken(in.settings)
			case command == "create" && (*user == "" || err != nil):
				return in.usagef("give -user NAME, and for -expires a time such as 12h or 30d")
			case command == "create":
				return in.withClient(func(c *jobclient.Client) error {
					token, secret, err := c.CreateToken(ctx, *user, *role, *groups, lifetime)
					return printNewToken(in, token, secret, err)
				})
			case command == "list":
				return in.withClient(func(c *jobclient.Client) error { return listTokens(ctx, in, c) })
			case len(in.args) == 2 && in.args[0] == "revoke":
				return in.withClient(func(c *jobclient.Client) error { return c.RevokeToken(ctx, in.args[1]) })
			}
			return in.usagef("give nothing, or one of create, list and revoke ID")
		}
	})
}

func parseLifetime(s string) (time.Duration, error) {
	if digits, ok := strings.CutSuffix(s, "d"); ok {
		days, err := strconv.ParseUint(digits, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(s)
}

func printOwnToken(settings *conf.Settings) error {
	token, err := creds.LoadToken(creds.DirOf(settings))
	if err == nil {
		fmt.Println(token)
	}
	return err
}

func printNewToken(in *invocation, token jobclient.Token, secret string, err error) error {
	if err != nil {
		return err
	} else if in.asJSON {
		return printJSON(struct {
			jobclient.Token
			Secret string `json:"token"`
		}{token, secret})
	}
	fmt.Fprintf(os.Stderr, "Token %s, for %s as %s, until %s. It is not shown again.\n", token.ID, token.User, token.Role, token.Expires.Format(time.RFC3339))
	fmt.Println(secret)
	return nil
}

func listTokens(ctx context.Context, in *invocation, c *jobclient.Client) error {
	tokens, err := c.Tokens(ctx)
	if err != nil {
		return err
	} else if in.asJSON {
		return printJSON(tokens)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tUSER\tROLE\tEXPIRES\tGROUPS")
	for _, t := range tokens {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", t.ID, t.User, t.Role, t.Expires.Format(time.RFC3339), strings.Join(t.Groups, ","))
	}
	return table.Flush()
}
