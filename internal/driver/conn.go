package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const (
	// Patience covers an election. A cluster that is not there at all fails sooner.
	Patience = 5 * time.Second
	// WatchPatience covers a restart of every resource manager.
	WatchPatience = 15 * time.Minute
)

// Errors that calls of a cluster may wrap.
var (
	ErrNotFound = errors.New("not found")
	ErrDenied   = errors.New("denied")
)

// Options say which cluster a [Conn] is for. Package jobclient documents them.
type Options struct {
	ConfigDir string
	Settings  map[string]string
	Token     string
	Logger    *slog.Logger
}

// A Conn calls a cluster's leader with a user's token. It is safe for concurrent use.
type Conn struct {
	Cluster  *rpc.Cluster
	display  display
	settings *conf.Settings
}

// Connect returns a connection. It reads files, and calls nothing yet.
func Connect(options Options) (*Conn, error) {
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

func connectTo(settings *conf.Settings, token string, d display) (_ *Conn, err error) {
	given := settings
	if len(conf.ResourceManagers.Get(settings)) == 0 {
		local := creds.LocalClientDir()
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
	return &Conn{rpc.NewCluster(client, func() []string { return addresses }), d, given}, nil
}

// Close closes the idle connections.
func (c *Conn) Close() { c.Cluster.Close() }

// Call makes one call of the clients' service.
func Call[Request, Response any](ctx context.Context, c *Conn,
	method func(wire.ClientServiceClient, context.Context, *Request) (*Response, error), request *Request,
) (*Response, error) {
	response, err := rpc.Unary(ctx, c.Cluster, Patience, wire.NewClientServiceClient, method, request)
	return response, Classify(err)
}

// List collects a stream of messages, each converted.
func List[Message, Value any](ctx context.Context, c *Conn,
	method func(wire.ClientServiceClient, context.Context, *wire.Empty) (*connect.ServerStreamForClient[Message], error), convert func(*Message) Value,
) (values []Value, err error) {
	err = c.Cluster.Call(ctx, Patience, func(t *rpc.Try) error {
		values = []Value{}
		stream, err := method(rpc.On(t, wire.NewClientServiceClient), ctx, &wire.Empty{})
		return rpc.Each(stream, err, func(m *Message) error {
			values = append(values, convert(m))
			return nil
		})
	})
	return values, Classify(err)
}

// A classified error keeps its own words.
type classified struct{ cause, class error }

func (e classified) Error() string   { return e.cause.Error() }
func (e classified) Unwrap() []error { return []error{e.cause, e.class} }

// Classify has an error wrap [ErrNotFound] or [ErrDenied], if its code says so.
func Classify(err error) error {
	switch code := connect.CodeOf(err); {
	case err == nil:
	case code == connect.CodeNotFound || code == wire.CodeOver:
		return classified{err, ErrNotFound}
	case code == connect.CodeUnauthenticated || code == connect.CodePermissionDenied:
		return classified{err, ErrDenied}
	}
	return err
}

// NotFound returns an [ErrNotFound] in other words.
func NotFound(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), ErrNotFound}
}
