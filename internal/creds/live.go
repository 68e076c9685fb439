package creds

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"net"
	"syscall"
)

// The TLS settings here follow the bundle as it is renewed.

// Reload reads the bundle again, and hangs up on callers whose certificates it
// no longer trusts. If that fails, as halfway through a copy, nothing changes.
func (b *Bundle) Reload() (changed bool, err error) {
	fresh, err := loadCredentials(b.Dir, b.role)
	if old := b.Current(); err == nil && (fresh.Digest() != old.Digest() || !bytes.Equal(fresh.Certificate.Leaf.Raw, old.Certificate.Leaf.Raw)) {
		b.current.Store(fresh)
		changed = true
	}
	b.callers.Range(func(key, value any) bool {
		conn := key.(net.Conn)
		if changed && fresh.verify(value.([]*x509.Certificate), "") != nil {
			_ = conn.Close() // one that has been renewed calls again
		}
		if isClosed(conn) {
			b.callers.Delete(conn)
		}
		return true
	})
	return changed, err
}

func isClosed(conn net.Conn) bool {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := socket.SyscallConn()
	return err != nil || raw.Control(func(uintptr) {}) != nil
}

// verify checks a chain, and that it has the name unless that is empty.
func (a Authority) verify(chain []*x509.Certificate, name string) error {
	options := x509.VerifyOptions{Roots: a.pool, Intermediates: x509.NewCertPool(), DNSName: name}
	for _, bridge := range chain[1:] {
		options.Intermediates.AddCert(bridge)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// Relaying returns the TLS settings for calling a daemon of the given role on
// another's behalf, and so without this daemon's certificate.
func (b *Bundle) Relaying(role Role) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: role.Name(),
		InsecureSkipVerify: true, // RootCAs cannot change, so the same check is made below
		VerifyConnection:   func(state tls.ConnectionState) error { return b.Current().verify(state.PeerCertificates, role.Name()) },
	}
}

// Dialing returns the TLS settings with which this daemon calls one of the given role.
func (b *Bundle) Dialing(role Role) *tls.Config {
	config := b.Relaying(role)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &b.Current().Certificate, nil }
	return config
}

// Serving returns the TLS settings for taking calls. Callers that have no
// certificate must show a token.
func (b *Bundle) Serving() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		c := b.Current()
		return &tls.Config{
			MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{c.Certificate}, NextProtos: []string{"h2", "http/1.1"},
			ClientCAs: c.pool, ClientAuth: tls.VerifyClientCertIfGiven, SessionTicketsDisabled: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				if len(state.PeerCertificates) == 0 {
					return nil
				}
				b.callers.Store(hello.Conn, state.PeerCertificates)
				if now := b.Current(); now != c { // Reload may have missed this connection
					return now.verify(state.PeerCertificates, "")
				}
				return nil
			},
		}, nil
	}}
}
