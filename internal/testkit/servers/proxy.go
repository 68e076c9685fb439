package servers

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
)

// Relay returns the address of a TCP proxy to a server, which lasts for the test. Each
// connection's replies go through reply, and the connection is closed when that returns.
func Relay(t testing.TB, server string, reply func(client io.Writer, server io.Reader)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { relay(t, client, server, reply) })
		}
	})
	return listener.Addr().String()
}

func relay(t testing.TB, client net.Conn, address string, reply func(io.Writer, io.Reader)) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	ended := make(chan struct{}, 2)
	go func() {
		_, _ = io.Copy(server, client)
		ended <- struct{}{}
	}()
	go func() {
		reply(client, server)
		ended <- struct{}{}
	}()
	select {
	case <-ended:
	case <-t.Context().Done():
	}
	_, _ = client.Close(), server.Close()
}

// Gate returns the URL of an HTTP proxy to the server, which lasts for the test. It shows
// each request to admit, which may hold it up, and answers 503 to those that are refused.
func (s *S3) Gate(t testing.TB, admit func(*http.Request) bool) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.Address})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit(r) {
			proxy.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(gate.Close)
	return gate.URL
}
