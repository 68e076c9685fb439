package driver

import (
	"context"
	"fmt"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// keyed returns the job that has this one's key, or nil, and an error if this is no
// retry of it. If the cluster cannot say, submitting finds that out, and finds the job too.
func (p *plan) keyed(ctx context.Context, c *Conn) (*wire.ApplicationStatus, error) {
	if key := conf.JobKey.Get(p.Settings); key != "" {
		if status, err := Call(ctx, c, wire.ClientServiceClient.GetApplication, &wire.ApplicationRef{Key: key}); err == nil {
			return status, p.attach(c, status)
		}
	}
	return nil, nil
}

func (p *plan) attach(c *Conn, status *wire.ApplicationStatus) error {
	target, err := commit.Locate(p.Settings, p.Output)
	if err != nil {
		return err
	}
	return c.attach(status, &wire.ApplicationSpec{Type: wire.TypeMapReduce, Key: conf.JobKey.Get(p.Settings), Output: []byte(target.Path)})
}

// attach says that an application stands in for the one wanted, whose key it has.
// It refuses one whose success would say nothing of the one wanted.
func (c *Conn) attach(status *wire.ApplicationStatus, wanted *wire.ApplicationSpec) error {
	found := status.Application
	switch {
	case found.Spec.Type != wanted.Type:
		return fmt.Errorf("the key %q belongs to %s, whose type is %s; use another key", wanted.Key, found.Id, found.Spec.Type)
	case string(found.Spec.Output) != string(wanted.Output):
		return fmt.Errorf("the key %q belongs to %s, whose output is %s and not %s; use another key", wanted.Key, found.Id, found.Spec.Output, wanted.Output)
	}
	c.display.logger.Info(fmt.Sprintf("Attaching to %s, which has the key %q", found.Id, wanted.Key))
	return nil
}

// rejoin returns the job on a cluster that has the key of a chain's last step, if there is one.
func rejoin(ctx context.Context, last Submission) (*Job, error) {
	if conf.Framework.Get(last.Settings) != "yarn" || conf.JobKey.Get(last.Settings) == "" {
		return nil, nil
	}
	p := newPlan(last)
	c, err := connectTo(p.Settings, "", p.display)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if status, err := p.keyed(ctx, c); status == nil || err != nil {
		return nil, err
	}
	return submitOne(ctx, last)
}
