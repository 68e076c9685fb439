package creds

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// Lifetime is how long certificates and the first admin's token last.
const Lifetime = 10 * 365 * 24 * time.Hour

// newCertificate signs with parent, or with the new key itself if parent is nil.
func newCertificate(template *x509.Certificate, parent *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	now := time.Now()
	template.NotBefore, template.NotAfter = now.Add(-24*time.Hour), now.Add(Lifetime) // clocks differ
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, &key.PublicKey, parent.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func newSigner() (tls.Certificate, error) {
	return newCertificate(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Bobbin cluster " + rand.Text()[:8]},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// newIdentity also names hosts, for browsers and curl on the web port.
func newIdentity(signer tls.Certificate, role Role, hosts []string) (tls.Certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: string(role)}, DNSNames: []string{role.Name()}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	identity, err := newCertificate(template, &signer)
	identity.Certificate = append(identity.Certificate, signer.Certificate[1:]...) // its bridges
	return identity, err
}

func certificatePEM(c tls.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate[0]})
}

func identityPEM(c tls.Certificate) ([]byte, error) {
	key, err := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	var text []byte
	for _, der := range c.Certificate {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), err
}

// Ephemeral returns the TLS settings of a server that holds none of the
// cluster's keys, such as an application master, and the pin that its callers need.
func Ephemeral() (config *tls.Config, pin string, err error) {
	c, err := newCertificate(&x509.Certificate{KeyUsage: x509.KeyUsageDigitalSignature}, nil)
	if err != nil {
		return nil, "", err
	}
	sum := sha256.Sum256(c.Certificate[0])
	return &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{c}}, hex.EncodeToString(sum[:]), nil
}

// Pinned returns the TLS settings for calling the server that has the pin.
func Pinned(pin string) *tls.Config {
	want, _ := hex.DecodeString(pin) // a malformed pin matches nothing
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // the pin takes the place of an authority
		VerifyConnection: func(state tls.ConnectionState) error {
			if got := sha256.Sum256(state.PeerCertificates[0].Raw); !bytes.Equal(got[:], want) {
				return errors.New("the server's certificate is not the one that was expected")
			}
			return nil
		},
	}
}
