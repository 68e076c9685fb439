package jobclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const (
	// patience covers an election. A cluster that is not there at all fails sooner.
	patience = 5 * time.Second
	// watchPatience covers a restart of every resource manager.
	watchPatience = 15 * time.Minute
)

// Errors that a [Client]'s calls may wrap, for [errors.Is].
var (
	ErrUnreachable = rpc.ErrUnreachable
	ErrNotFound    = errors.New("not found")
	// ErrDenied is for a token that is missing, no longer valid, or lacks the right.
	ErrDenied = errors.New("denied")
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
type Client struct {
	cluster  *rpc.Cluster
	display  display
	settings *conf.Settings
}

// Connect returns a client. It reads files, and calls nothing yet.
func Connect(options Options) (*Client, error) {
	settings, err := conf.Load(options.ConfigDir)
	if err != nil {
		return nil, err
	}
	for key, value := range options.Settings {
		settings.Set(key, conf.Entry{Value: value, Source: conf.FromCode, Literal: true})
	}
	if err := settings.Check(); err != nil {
		return nil, err
	}
	return connectTo(settings, options.Token, newDisplay(options.Logger, os.Stderr, settings))
}

func newDisplay(logger *slog.Logger, stderr io.Writer, settings *conf.Settings) display {
	if logger != nil {
		return display{logger: logger}
	}
	c := console.New(stderr, conf.LogLevel.Get(settings))
	return display{c.Logger(), c}
}

func connectTo(settings *conf.Settings, token string, d display) (_ *Client, err error) {
	given := settings
	if len(conf.ResourceManagers.Get(settings)) == 0 {
		local := filepath.Join(conf.LocalClusterDir(), creds.ClientDir)
		if _, err := os.Stat(local); err != nil {
			return nil, fmt.Errorf("no cluster is set up: %s is not set, and there is none in %s; run \"bobbin cluster start\", or pass -config with a cluster's client folder",
				conf.ResourceManagers.Name, conf.LocalClusterDir())
		}
		if settings, err = conf.Load(local); err != nil {
			return nil, err
		}
	}
	dir, addresses := conf.CredentialsDir.Get(settings), conf.ResourceManagers.Get(settings)
	authority, err := creds.LoadAuthority(dir)
	if err == nil && token == "" {
		token, err = creds.LoadToken(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("the credentials for the cluster at %v: %w", addresses, err)
	}
	client := rpc.NewClient(authority.Dialing(creds.ResourceManager), token)
	return &Client{rpc.NewCluster(client, func() []string { return addresses }), d, given}, nil
}

// Close closes the client's idle connections.
func (c *Client) Close() { c.cluster.Close() }

func call[Request, Response any](ctx context.Context, c *Client,
	method func(wire.ClientServiceClient, context.Context, *Request) (*Response, error), request *Request,
) (*Response, error) {
	response, err := rpc.Unary(ctx, c.cluster, patience, wire.NewClientServiceClient, method, request)
	return response, classify(err)
}

// list collects a stream of messages, as values of the public type.
func list[Message, Value any](ctx context.Context, c *Client,
	method func(wire.ClientServiceClient, context.Context, *wire.Empty) (*connect.ServerStreamForClient[Message], error), convert func(*Message) Value,
) (values []Value, err error) {
	err = c.cluster.Call(ctx, patience, func(t *rpc.Try) error {
		values = []Value{}
		stream, err := method(rpc.On(t, wire.NewClientServiceClient), ctx, &wire.Empty{})
		return rpc.Each(stream, err, func(m *Message) error {
			values = append(values, convert(m))
			return nil
		})
	})
	return values, classify(err)
}

// A classified error keeps its own words.
type classified struct{ cause, class error }

func (e classified) Error() string   { return e.cause.Error() }
func (e classified) Unwrap() []error { return []error{e.cause, e.class} }

func classify(err error) error {
	switch code := connect.CodeOf(err); {
	case err == nil:
	case code == connect.CodeNotFound || code == wire.CodeOver:
		return classified{err, ErrNotFound}
	case code == connect.CodeUnauthenticated || code == connect.CodePermissionDenied:
		return classified{err, ErrDenied}
	}
	return err
}

// wholeSeconds rounds up, since the cluster takes 0 for no time given.
func wholeSeconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

func timeOf(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds)
}
