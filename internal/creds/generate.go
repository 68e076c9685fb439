package creds

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// The folders of a new cluster that are not a daemon's.
const (
	ClientDir    = "client"
	MonitorDir   = "prometheus"
	AuthorityDir = "authority"
)

// Generate makes a new cluster's credentials, with tokens for admin and for Prometheus.
// It returns the files of each folder. Hosts are those of the resource managers.
func Generate(hosts []string, admin string) (map[string]map[string][]byte, error) {
	signer, err := newSigner()
	if err != nil {
		return nil, err
	}
	signerPEM, err := identityPEM(signer)
	if err != nil {
		return nil, err
	}
	authority, gossip, root := certificatePEM(signer), newKey(), newKey()
	folders := map[string]map[string][]byte{AuthorityDir: {signerFile: signerPEM}}
	for role, hosts := range map[Role][]string{ResourceManager: hosts, NodeManager: nil} {
		identity, err := newIdentity(signer, role, hosts)
		if err != nil {
			return nil, err
		}
		files := map[string][]byte{AuthorityFile: authority, gossipFile: []byte(hex.EncodeToString(gossip))}
		if files[identityFile], err = identityPEM(identity); err != nil {
			return nil, err
		}
		folders[string(role)] = files
	}
	var founders []*wire.Token
	for folder, token := range map[string]*wire.Token{ClientDir: NewToken(admin, Admin, nil, Lifetime), MonitorDir: NewToken("prometheus", Viewer, nil, Lifetime)} {
		secret, err := deriveKeys(root).Sign(token)
		if err != nil {
			return nil, err
		}
		founders, folders[folder] = append(founders, token), map[string][]byte{AuthorityFile: authority, TokenFile: []byte(secret + "\n")}
	}
	folders[string(ResourceManager)][rootKeyFile] = []byte(hex.EncodeToString(root))
	folders[string(ResourceManager)][foundersFile], err = json.Marshal(founders)
	return folders, err
}

func newKey() []byte {
	key := make([]byte, keySize)
	rand.Read(key)
	return key
}

// Founders returns the records of the tokens that Generate made.
func (b *Bundle) Founders() (tokens []*wire.Token, err error) {
	text, err := readPrivate(b.Dir, foundersFile)
	if err == nil {
		err = json.Unmarshal(text, &tokens)
	}
	return tokens, err
}
