package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
)

func confCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name:      "conf",
		Usage:     "show each setting's value and where it came from",
		UsageText: "bobbin conf [-json] [-config DIR] [-conf FILE] [-D key=value]... [KEY]...",
		Description: `Shows the settings that a job with the same options would get.

Examples:
  bobbin conf
  bobbin conf framework.name
  bobbin conf -json -conf job.xml mapreduce.job.reduces`,
	}, func(*flag.FlagSet) action { return runConf })
}

type shownSetting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

func runConf(_ context.Context, in *invocation) error {
	settings, keys := in.settings, in.args
	if len(keys) == 0 {
		keys = settings.Keys()
	}
	var shown []shownSetting
	for _, key := range keys {
		entry, ok := settings.Entry(key)
		if meant := conf.Suggest(key); !ok && meant != "" {
			return fmt.Errorf("%s is not set; did you mean %s?", key, meant)
		} else if !ok {
			return fmt.Errorf("%s is not set", key)
		}
		shown = append(shown, shownSetting{conf.Canonical(key), settings.Shown(key), entry.Source})
	}
	if in.asJSON {
		return errors.Join(in.review(), printJSON(shown))
	}
	return errors.Join(in.review(), printSettings(shown))
}

func printSettings(shown []shownSetting) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, s := range shown {
		if quoted := strconv.Quote(s.Value); s.Value != strings.TrimSpace(s.Value) || strings.ContainsAny(s.Value, "\t\n") {
			s.Value = quoted
		}
		setting, gap := console.Safe(s.Key+"="+s.Value), "\t"
		if len(setting) > 100 { // which would push every other source off the screen
			gap = "  "
		}
		fmt.Fprintf(table, "%s%s(from %s)\n", setting, gap, console.Safe(s.Source))
	}
	return table.Flush()
}
