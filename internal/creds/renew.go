package creds

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A renewal replaces the authority, the daemons' certificates and the gossip key
// in steps, such that daemons one step apart understand each other:
//
//  1. accept the new as well as the old;
//  2. speak with the new;
//  3. refuse the old.
//
// Running jobs and users' clients hold a copy of the old authority, which nothing
// updates. So the old authority signs a bridge, a certificate for the new one,
// which daemons show beside their own. It leads one way: an old certificate gains
// nothing by it.
const (
	RenewalSteps = 3

	renewalFile    = "renewal.json" // beside the signer, while one is under way
	renewalVersion = 1
	// maxBridges is how many renewals a copy of the authority outlasts.
	maxBridges = 4
)

// A Renewal is one that is under way, or about to be.
type Renewal struct {
	Version int `json:"version"`
	// Done is how many steps have been written.
	Done    int    `json:"done"`
	Cluster string `json:"cluster"`
	// The signers are PEM.
	OldSigner []byte   `json:"oldSigner"`
	NewSigner []byte   `json:"newSigner"`
	OldKey    []byte   `json:"oldKey"`
	NewKey    []byte   `json:"newKey"`
	Hosts     []string `json:"hosts"`

	dir string
}

// OpenRenewal returns the renewal of the bundles that "bobbin init" made in dir. It writes nothing.
func OpenRenewal(dir string) (*Renewal, error) {
	r := &Renewal{dir: dir}
	text, err := readPrivate(filepath.Join(dir, AuthorityDir), renewalFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return r, r.begin()
	case err != nil:
		return nil, err
	case json.Unmarshal(text, r) != nil || r.Version != renewalVersion || r.Done < 0 || r.Done >= RenewalSteps || len(r.OldKey) != keySize || len(r.NewKey) != keySize:
		return nil, fmt.Errorf("%s is damaged, or is not of version %d", filepath.Join(dir, AuthorityDir, renewalFile), renewalVersion)
	}
	return r, nil
}

// begin checks no certificate, since they may have expired.
func (r *Renewal) begin() error {
	old, err := readIdentity(filepath.Join(r.dir, AuthorityDir), signerFile)
	if err != nil {
		return fmt.Errorf("%w; name the folder that \"bobbin init\" made, with all that it held", err)
	}
	managers := filepath.Join(r.dir, string(ResourceManager))
	manager, identityErr := readIdentity(managers, identityFile)
	keys, keysErr := readKeys(managers, gossipFile)
	signer, signerErr := newSuccessor(old)
	id, err := os.ReadFile(filepath.Join(managers, clusterFile))
	if errors.Is(err, fs.ErrNotExist) {
		id, err = []byte(Authority{PEM: certificatePEM(old)}.digest()), nil
	}
	if err := errors.Join(identityErr, keysErr, signerErr, err); err != nil {
		return err
	}
	r.Version, r.Cluster, r.OldKey, r.NewKey = renewalVersion, string(id), keys[0], newKey()
	r.Hosts = slices.DeleteFunc(manager.Leaf.DNSNames, func(name string) bool { return name == ResourceManager.Name() })
	for _, ip := range manager.Leaf.IPAddresses {
		r.Hosts = append(r.Hosts, ip.String())
	}
	if r.OldSigner, err = identityPEM(old); err == nil {
		r.NewSigner, err = identityPEM(signer)
	}
	return err
}

// newSuccessor returns a signer whose chain is its own certificate, and then the bridges to earlier ones.
func newSuccessor(old tls.Certificate) (tls.Certificate, error) {
	signer, err := newSigner()
	if err != nil {
		return signer, err
	}
	template := *signer.Leaf
	template.SerialNumber = nil // which has one chosen
	bridge, err := x509.CreateCertificate(rand.Reader, &template, old.Leaf, signer.Leaf.PublicKey, old.PrivateKey)
	signer.Certificate = slices.Concat(signer.Certificate, [][]byte{bridge}, old.Certificate[1:min(len(old.Certificate), maxBridges)])
	return signer, err
}

// Step writes the next step into the bundles. Write must replace a file whole, and
// keep it private. A step that fails partway is made again by the next call.
func (r *Renewal) Step(write func(path string, data []byte) error) error {
	record := filepath.Join(r.dir, AuthorityDir, renewalFile)
	save := func() error {
		text, _ := json.Marshal(r) // which has only plain fields
		return write(record, text)
	}
	files, err := r.files(r.Done + 1)
	if err == nil {
		err = save()
	}
	for i := 0; err == nil && i < len(files); i++ {
		path := filepath.Join(r.dir, files[i].folder, files[i].name)
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = write(path, files[i].data)
		}
	}
	if err != nil {
		return err
	} else if r.Done++; r.Done == RenewalSteps {
		return os.Remove(record)
	}
	return save()
}

type bundleFile struct {
	folder, name string
	data         []byte
}

// files returns those that a step changes.
func (r *Renewal) files(step int) (files []bundleFile, err error) {
	old, oldErr := tls.X509KeyPair(r.OldSigner, r.OldSigner)
	signer, err := tls.X509KeyPair(r.NewSigner, r.NewSigner)
	if err := errors.Join(oldErr, err); err != nil {
		return nil, fmt.Errorf("%s: %w", renewalFile, err)
	}
	authority, keys := append(certificatePEM(old), certificatePEM(signer)...), fmt.Sprintf("%x\n%x\n", r.OldKey, r.NewKey)
	switch step {
	case 2:
		keys = fmt.Sprintf("%x\n%x\n", r.NewKey, r.OldKey)
	case 3:
		authority, keys = certificatePEM(signer), fmt.Sprintf("%x\n", r.NewKey)
		files = append(files, bundleFile{AuthorityDir, signerFile, r.NewSigner})
	}
	for role, hosts := range map[Role][]string{ResourceManager: r.Hosts, NodeManager: nil} {
		folder := string(role)
		files = append(files, bundleFile{folder, clusterFile, []byte(r.Cluster)}, bundleFile{folder, AuthorityFile, authority}, bundleFile{folder, gossipFile, []byte(keys)})
		if step != 2 {
			continue
		}
		identity, err := newIdentity(signer, role, hosts)
		if err != nil {
			return nil, err
		}
		text, err := identityPEM(identity)
		if err != nil {
			return nil, err
		}
		files = append(files, bundleFile{folder, identityFile, text})
	}
	return append(files, bundleFile{ClientDir, AuthorityFile, authority}, bundleFile{MonitorDir, AuthorityFile, authority}), nil
}
