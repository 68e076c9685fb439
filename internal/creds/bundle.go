// Package creds makes and reads a cluster's credentials: its certificate
// authority, a bundle for each role, and the tokens of users and jobs.
//
// A certificate names a role and not a host. Daemons are known by stored IDs,
// and come and go on any address, so a caller checks that it has reached a
// resource manager of this cluster, whatever the machine is called.
package creds

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Role is a kind of daemon.
type Role string

// The roles, which also name their bundles' folders.
const (
	ResourceManager Role = "resourcemanager"
	NodeManager     Role = "nodemanager"
)

// Name is the DNS name that stands for the role in certificates.
func (r Role) Name() string { return string(r) + ".bobbin.internal" }

// The files of bundles.
const (
	AuthorityFile = "ca.crt"        // in every bundle
	TokenFile     = "token"         // a client's
	identityFile  = "identity.pem"  // a daemon's certificates and key
	gossipFile    = "gossip.key"    // a daemon's: the key that it speaks with, then any other that it accepts
	clusterFile   = "cluster.id"    // a daemon's, once the authority that named the cluster is renewed
	rootKeyFile   = "manager.key"   // from which resource managers derive their keys
	foundersFile  = "founders.json" // what the first tokens say
	signerFile    = "authority.pem" // in no bundle
	TokenVariable = "BOBBIN_TOKEN"
)

// An Authority is what a cluster's certificates are checked against.
type Authority struct {
	PEM  []byte
	pool *x509.CertPool
}

// NewAuthority parses a certificate.
func NewAuthority(pem []byte) (Authority, error) {
	a := Authority{PEM: pem, pool: x509.NewCertPool()}
	if !a.pool.AppendCertsFromPEM(pem) {
		return a, errors.New("it holds no certificate")
	}
	return a, nil
}

// LoadAuthority reads the authority of the bundle in dir.
func LoadAuthority(dir string) (Authority, error) {
	path := filepath.Join(dir, AuthorityFile)
	pem, err := os.ReadFile(path)
	if err != nil {
		return Authority{}, fmt.Errorf("%w; pass -config with one of the folders that \"bobbin init\" made", err)
	}
	a, err := NewAuthority(pem)
	if err != nil {
		return a, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

// Dialing returns the TLS settings for calling a daemon of the given role.
func (a Authority) Dialing(role Role) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: a.pool, ServerName: role.Name()}
}

// Credentials are the part of a daemon's bundle that is renewed.
type Credentials struct {
	Authority
	Certificate tls.Certificate
	// GossipKeys starts with the one to speak with.
	GossipKeys [][]byte
}

// Digest differs between the steps of a renewal, and not between roles. It is no secret.
func (c *Credentials) Digest() string {
	return Fingerprint(fmt.Sprintf("%s %x %x", c.digest(), c.Certificate.Leaf.AuthorityKeyId, c.GossipKeys))
}

func (a Authority) digest() string {
	return Fingerprint(strings.Join(strings.Fields(string(a.PEM)), ""))
}

// Fingerprint returns a short digest.
func Fingerprint(s string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s))) }

// Expires returns when the last of the authority's certificates does.
func (a Authority) Expires() (last time.Time) {
	for block, rest := pem.Decode(a.PEM); block != nil; block, rest = pem.Decode(rest) {
		if c, err := x509.ParseCertificate(block.Bytes); err == nil && c.NotAfter.After(last) {
			last = c.NotAfter
		}
	}
	return last
}

// A Bundle is a daemon's folder of credentials. It is safe for concurrent use.
type Bundle struct {
	Dir string
	// Cluster is a digest of the cluster's first authority.
	Cluster string

	role    Role
	current atomic.Pointer[Credentials]
	callers sync.Map // from each connection that showed a certificate to its chain
}

// LoadBundle reads the bundle in dir, which must be for the role, and private.
func LoadBundle(dir string, role Role) (*Bundle, error) {
	if dir == "" {
		return nil, fmt.Errorf("a %s needs its bundle: pass -config with the folder %[1]s that \"bobbin init\" made", role)
	}
	c, err := loadCredentials(dir, role)
	if err != nil {
		return nil, err
	}
	b := &Bundle{Dir: dir, Cluster: c.digest(), role: role}
	b.current.Store(c)
	if id, err := os.ReadFile(filepath.Join(dir, clusterFile)); err == nil {
		b.Cluster = strings.TrimSpace(string(id))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return b, nil
}

// RoleOf returns the role whose bundle dir seems to be, or "" if it is no daemon's.
func RoleOf(dir string) Role {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return dir != "" && err == nil
	}
	switch {
	case has(rootKeyFile) || has(foundersFile):
		return ResourceManager
	case has(identityFile) || has(gossipFile):
		return NodeManager
	}
	return ""
}

// Current returns the credentials that are in use.
func (b *Bundle) Current() *Credentials { return b.current.Load() }

func loadCredentials(dir string, role Role) (c *Credentials, err error) {
	c = new(Credentials)
	if c.Authority, err = LoadAuthority(dir); err != nil {
		return nil, err
	}
	if c.Certificate, err = readIdentity(dir, identityFile); err != nil {
		return nil, err
	}
	if _, err := c.Certificate.Leaf.Verify(x509.VerifyOptions{Roots: c.pool, DNSName: role.Name()}); err != nil {
		return nil, fmt.Errorf("%s is not a valid bundle for a %s: %w", dir, role, err)
	}
	c.GossipKeys, err = readKeys(dir, gossipFile)
	return c, err
}

func readIdentity(dir, name string) (tls.Certificate, error) {
	text, err := readPrivate(dir, name)
	if err != nil {
		return tls.Certificate{}, err
	}
	identity, err := tls.X509KeyPair(text, text)
	if err != nil {
		return identity, fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
	}
	return identity, nil
}

// readPrivate refuses a file that every user, and so every job, could read.
func readPrivate(dir, name string) ([]byte, error) {
	path := filepath.Join(dir, name)
	if info, err := os.Stat(path); err == nil && info.Mode()&0o007 != 0 {
		return nil, fmt.Errorf("%s is open to every user of this machine, jobs too; run: chmod -R o-rwx %s", path, dir)
	}
	return os.ReadFile(path)
}

const keySize = 32

// readKeys returns at least one.
func readKeys(dir, name string) ([][]byte, error) {
	text, err := readPrivate(dir, name)
	if err != nil {
		return nil, err
	}
	var keys [][]byte
	for line := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n") {
		key, err := hex.DecodeString(strings.TrimSpace(line))
		if err != nil || len(key) != keySize {
			return nil, fmt.Errorf("%s is not %d bytes in hex", filepath.Join(dir, name), keySize)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// HasRole reports whether the other end of a connection proved that it has the role.
func HasRole(state *tls.ConnectionState, role Role) bool {
	return state != nil && len(state.VerifiedChains) > 0 && slices.Contains(state.VerifiedChains[0][0].DNSNames, role.Name())
}

// LoadToken returns the user's token: that in the environment, or in the bundle in dir.
func LoadToken(dir string) (string, error) {
	token := os.Getenv(TokenVariable)
	if token == "" {
		text, err := os.ReadFile(filepath.Join(dir, TokenFile))
		if err != nil {
			return "", fmt.Errorf("no token: %w; set %s, or ask an admin for one (bobbin token create)", err, TokenVariable)
		}
		token = string(text)
	}
	token = strings.TrimSpace(strings.TrimPrefix(token, "\ufeff"))
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("the token in %s or %s is not one line of plain text", TokenVariable, filepath.Join(dir, TokenFile))
	}
	return token, nil
}

// usedFile, in a resource manager's bundle, outlasts the loss of its data folder.
const usedFile = "founded"

// MarkUsed records that the bundle's cluster has been founded, if its folder can be written.
func (b *Bundle) MarkUsed() {
	if b.Used() == "" {
		_ = os.WriteFile(filepath.Join(b.Dir, usedFile), []byte("While this file exists, a resource manager with an empty data folder founds no cluster.\n"), 0o600)
	}
}

// Used returns the file that MarkUsed has made, or "".
func (b *Bundle) Used() string {
	if _, err := os.Stat(filepath.Join(b.Dir, usedFile)); err != nil {
		return ""
	}
	return filepath.Join(b.Dir, usedFile)
}
