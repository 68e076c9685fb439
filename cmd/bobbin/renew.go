package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/doctor"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

func renewCommand() *cli.Command {
	return &cli.Command{
		Name: "renew", Usage: "replace a cluster's certificates and gossip key, while jobs run", Category: "Operating a cluster",
		UsageText: "bobbin renew [-force] DIR",
		Description: `DIR is the folder that "bobbin init" made. A renewal is three runs of this command. After
each, copy the daemons' bundles over those in use; daemons take them up within seconds.
A run changes nothing until every daemon has the bundles of the run before.

Example:
  bobbin renew keys`,
		Flags:           []cli.Flag{&cli.BoolFlag{Name: "force", Usage: "do not ask the cluster; a daemon that is left behind is cut off until it gets the bundle"}},
		HideHelpCommand: true,
		Action:          runRenew,
	}
}

var renewalSteps = [creds.RenewalSteps]string{
	"accept the new authority and gossip key, beside the old", "use new certificates and the new gossip key", "refuse the old certificates and gossip key",
}

func runRenew(ctx context.Context, c *cli.Command) error {
	dir := c.Args().First()
	if c.NArg() != 1 {
		return usagef(c, "name the folder that \"bobbin init\" made")
	}
	unlock, err := (storage.Local{}).TryLock(filepath.Join(dir, creds.AuthorityDir, "lock"))
	if err != nil {
		return fmt.Errorf("%w; name the folder that \"bobbin init\" made, with all that it held", err)
	} else if unlock == nil {
		return fmt.Errorf("another command is renewing %s", dir)
	}
	defer unlock()
	renewal, err := creds.OpenRenewal(dir)
	if err != nil {
		return err
	}
	if !c.Bool("force") {
		if err := doctor.CheckInStep(ctx, dir); err != nil {
			return fmt.Errorf("%w\nNothing was changed. Copy the bundles to every daemon and try again, or if the cluster is down, pass -force", err)
		}
	}
	if err := renewal.Step(storage.WriteFile); err != nil {
		return err
	}
	fmt.Printf("Step %d of %d: the bundles now %s.\nCopy the files of %s and %s over each daemon's.\n", renewal.Done, creds.RenewalSteps, renewalSteps[renewal.Done-1],
		filepath.Join(dir, string(creds.ResourceManager)), filepath.Join(dir, string(creds.NodeManager)))
	if renewal.Done < creds.RenewalSteps {
		fmt.Println("Then run this again.")
	} else {
		fmt.Printf("Give users and Prometheus %s. Their old copy works until it expires, and tokens are unchanged.\n", filepath.Join(dir, creds.ClientDir, creds.AuthorityFile))
	}
	return nil
}
