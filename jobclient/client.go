package jobclient

import (
	"log/slog"
	"math"
	"time"

	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/rpc"
)

// Errors that a [Client]'s calls may wrap, for [errors.Is].
var (
	ErrUnreachable = rpc.ErrUnreachable
	ErrNotFound    = driver.ErrNotFound
	// ErrDenied is for a token that is missing, no longer valid, or lacks the right.
	ErrDenied = driver.ErrDenied
)

// Options say which cluster a [Client] is for. The zero value finds it as the
// bobbin command does: by the site files, or else the one on this machine.
type Options struct {
	// ConfigDir is a folder such as the client's that "bobbin init" makes.
	ConfigDir string
	// Settings outrank the site files.
	Settings map[string]string
	// Token outranks BOBBIN_TOKEN and the folder's.
	Token string
	// Logger, if set, takes the messages that would be printed on standard error.
	Logger *slog.Logger
}

// A Client calls a cluster. It is safe for concurrent use.
type Client struct{ conn *driver.Conn }

// Connect returns a client. It reads files, and calls nothing yet.
func Connect(options Options) (*Client, error) {
	conn, err := driver.Connect(driver.Options(options))
	if err != nil {
		return nil, err
	}
	return &Client{conn}, nil
}

// Close closes the client's idle connections.
func (c *Client) Close() { c.conn.Close() }

// wholeSeconds rounds up, since the cluster takes 0 for no time given.
func wholeSeconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

func timeOf(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds)
}
