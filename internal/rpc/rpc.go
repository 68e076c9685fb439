// Package rpc is how a cluster's processes call each other: Connect over HTTP/2
// and TLS, with limits on every message, and a way to find the leader.
package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A connection whose other end is silent for ten seconds is given up. A machine
// that merely pauses for five keeps its own.
var liveness = http.HTTP2Config{SendPingTimeout: 3 * time.Second, PingTimeout: 7 * time.Second, MaxConcurrentStreams: 1000}

// DialTimeout bounds connecting, and again the TLS handshake.
const DialTimeout = 3 * time.Second

// Options are for every client and handler. Compression is off: messages are
// small, or are data that the network moves faster than gzip could.
func Options() connect.Option {
	return connect.WithOptions(connect.WithReadMaxBytes(wire.MaxMessage), connect.WithCompressMinBytes(1<<30))
}

// clientOptions lets replies be as large as a master's last report.
func clientOptions() connect.ClientOption {
	return connect.WithClientOptions(Options(), connect.WithReadMaxBytes(wire.MaxReport+wire.MaxMessage))
}

// A Client calls servers of one role, as one caller.
type Client struct {
	transport *http.Transport
	token     string
}

// NewClient returns a client that shows a token, unless that is empty.
func NewClient(config *tls.Config, token string) *Client {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	return &Client{token: token, transport: &http.Transport{
		TLSClientConfig: config, Protocols: &protocols, HTTP2: &liveness,
		DialContext: (&net.Dialer{Timeout: DialTimeout}).DialContext, TLSHandshakeTimeout: DialTimeout, IdleConnTimeout: time.Minute,
		ExpectContinueTimeout: 10 * time.Second, // so that a relayed upload is refused before it is sent
	}}
}

// Do implements connect.HTTPClient. It follows no redirect and uses no proxy.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	request.Header.Set(protocolHeader, protocol)
	return c.transport.RoundTrip(request)
}

// RoundTrip is Do, as an http.RoundTripper.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) { return c.Do(request) }

// Close closes the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Stub returns a service's client for the server at an address.
func Stub[S any](newStub func(connect.HTTPClient, string, ...connect.ClientOption) S, c connect.HTTPClient, address string) S {
	return newStub(c, "https://"+address, clientOptions())
}

// ErrNoToken refuses a request that shows none.
var ErrNoToken error = Errorf(connect.CodeUnauthenticated, "this needs a token")

// Token returns the token that a request shows, as a bearer's or as a password.
func Token(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	return token
}

// Serve serves until ctx ends, over TLS unless config is nil. Calls in progress end with it.
func Serve(ctx context.Context, listener net.Listener, config *tls.Config, handler http.Handler) error {
	// A caller keeps a buffer of this size for each stream that it has open.
	http2 := liveness
	http2.MaxReadFrameSize = 16 << 10
	server := &http.Server{
		Handler: handler, TLSConfig: config, HTTP2: &http2,
		ReadHeaderTimeout: 15 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    log.New(quietHandshakes{}, "", 0),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	var err error
	if config == nil {
		err = server.Serve(listener)
	} else {
		err = server.ServeTLS(listener, "", "")
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// quietHandshakes logs a handler's panic, and not the noise of callers that hang up.
type quietHandshakes struct{}

func (quietHandshakes) Write(p []byte) (int, error) {
	if strings.Contains(string(p), "panic") {
		log.Print(string(p))
	}
	return len(p), nil
}

// protocol changes only with a build that cannot work beside earlier ones. It is a variable so that a test can link another.
var protocol = "1"

const protocolHeader = "Bobbin-Protocol"

func checkProtocol(r *http.Request) error {
	if theirs := r.Header.Get(protocolHeader); theirs != protocol && theirs != "" {
		return Errorf(connect.CodeFailedPrecondition, "the caller's build speaks protocol %.20s, and the one at %s speaks %s; builds mix only within one protocol", theirs, r.Host, protocol)
	}
	return nil
}

// Guard lets through the requests that admit accepts, before their bodies are
// read. Admit returns the context to serve them in, and what to call afterwards.
func Guard(next http.Handler, admit func(*http.Request) (context.Context, func(), error)) http.Handler {
	refusals := connect.NewErrorWriter()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := checkProtocol(r); err != nil {
			_ = refusals.Write(w, r, err) // the caller has gone
			return
		}
		ctx, done, err := admit(r)
		if err != nil {
			_ = refusals.Write(w, r, err) // the caller has gone
			return
		}
		defer done()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// Check is Guard for a rule that needs only the request.
func Check(next http.Handler, check func(*http.Request) error) http.Handler {
	return Guard(next, func(r *http.Request) (context.Context, func(), error) { return r.Context(), func() {}, check(r) })
}

// Errorf returns an error with a code for the caller.
func Errorf(code connect.Code, format string, args ...any) *connect.Error {
	return connect.NewError(code, fmt.Errorf(format, args...))
}

// Message returns an error's words, without its code.
func Message(err error) string {
	if e, ok := errors.AsType[*connect.Error](err); ok && e.Message() != "" {
		return e.Message()
	}
	return err.Error()
}

// SendChunks sends all that r holds.
func SendChunks(r io.Reader, send func(*wire.Chunk) error) error {
	// Most items are small, so the buffer starts so.
	for buffer := make([]byte, 8<<10); ; {
		n, err := io.ReadFull(r, buffer)
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !ended {
			return err
		}
		if n > 0 {
			if err := send(&wire.Chunk{Data: buffer[:n]}); err != nil {
				return err
			}
		}
		if ended {
			return nil
		}
		if len(buffer) < wire.ChunkSize {
			buffer = make([]byte, wire.ChunkSize)
		}
	}
}

// A Stream is messages from the other end of a call.
type Stream[M any] interface {
	Receive() bool
	Msg() *M
	Err() error
}

// Each calls visit for each message of a stream that a call returned, and closes it.
func Each[M any](stream *connect.ServerStreamForClient[M], err error, visit func(*M) error) error {
	if err != nil {
		return err
	}
	defer stream.Close() //nolint:errcheck // what mattered has been received
	for stream.Receive() {
		if err := visit(stream.Msg()); err != nil {
			return err
		}
	}
	return stream.Err()
}

// ChunkReader reads the bytes of a stream of chunks. A stream that is cut short
// gives an error, and never io.EOF.
func ChunkReader(stream Stream[wire.Chunk]) io.Reader { return &chunkReader{stream: stream} }

type chunkReader struct {
	stream Stream[wire.Chunk]
	data   []byte
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.data) == 0 {
		if !r.stream.Receive() {
			if err := r.stream.Err(); err != nil {
				return 0, connect.NewError(connect.CodeOf(err), errors.New(Message(err))) // which wraps no EOF
			}
			return 0, io.EOF
		}
		r.data = r.stream.Msg().Data
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}
