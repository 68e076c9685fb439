package doctor

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// CheckInStep returns an error unless every daemon is using the bundles in dir, which "bobbin init" made.
func CheckInStep(ctx context.Context, dir string) error {
	bundle, err := creds.LoadBundle(filepath.Join(dir, string(creds.ResourceManager)), creds.ResourceManager)
	if err != nil {
		return err
	}
	clientDir := filepath.Join(dir, creds.ClientDir)
	settings, err := conf.Load(clientDir)
	if err != nil {
		return err
	} else if err := settings.Check(); err != nil {
		return err
	}
	token, err := creds.LoadToken(clientDir)
	if err != nil {
		return err
	}
	client := rpc.NewClient(bundle.Relaying(creds.ResourceManager), token)
	defer client.Close()
	examination, err := examine(ctx, rpc.NewCluster(client, func() []string { return conf.ResourceManagers.Get(settings) }), &wire.ExamineRequest{})
	if err != nil {
		return err
	}
	var behind []string
	for _, c := range examination.Checkups {
		if c.Failure != "" {
			behind = append(behind, nameOf(c)+" ("+c.Failure+")")
		} else if c.Keys != bundle.Current().Digest() {
			behind = append(behind, nameOf(c))
		}
	}
	if len(behind) > 0 {
		return fmt.Errorf("these daemons are not using the bundles that are in %s now: %s", dir, some(behind))
	}
	return nil
}
