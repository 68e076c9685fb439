package resourcemanager

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

// An account is stored as two delimited messages, which merge into it. The first
// has what a status shows, and stays small however many tasks the job has.

// writeAccount stores an account on a majority, and returns its digest.
func (c *replicatedContent) writeAccount(ctx context.Context, user string, account *wire.Account) (string, error) {
	report, rest := account.GetReport(), &wire.Account{Attempts: account.Attempts, Report: &wire.Report{Memo: account.GetReport().GetMemo()}}
	head := &wire.Account{Stored: time.Now().UnixNano(), Report: &wire.Report{Progress: report.GetProgress(), Notices: report.GetNotices(), Job: report.GetJob()}}
	if job := report.GetJob(); job.GetManifest() != nil {
		rest.Report.Job, job.Manifest = &wire.JobReport{Manifest: job.Manifest}, nil
	}
	var data bytes.Buffer
	_, headErr := protodelim.MarshalTo(&data, head)
	_, restErr := protodelim.MarshalTo(&data, rest)
	if err := errors.Join(headErr, restErr); err != nil {
		return "", err
	}
	item, err := c.write(user, data.Bytes())
	if err != nil {
		return "", err
	}
	return item.Digest, c.spread(ctx, []state.Item{item})
}

func (c *replicatedContent) readAccount(ctx context.Context, item state.Item) (*wire.Account, error) {
	return c.readPieces(ctx, item, 2)
}

func (c *replicatedContent) readReport(ctx context.Context, item state.Item) (*wire.Report, error) {
	account, err := c.readPieces(ctx, item, 1)
	return account.GetReport(), err
}

func (c *replicatedContent) readPieces(ctx context.Context, item state.Item, pieces int) (*wire.Account, error) {
	file, err := c.open(ctx, item)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	account, from, options := new(wire.Account), bufio.NewReader(file), protodelim.UnmarshalOptions{MaxSize: wire.MaxReport}
	for options.Merge = true; err == nil && pieces > 0; pieces-- {
		err = options.UnmarshalFrom(from, account)
	}
	return account, err
}
