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
	AuthorityDir = "authority"
)

// Generate makes a new cluster's credentials, with a first token for admin. It
// returns the files of each folder. Hosts are those of the resource managers.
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
	founder := NewToken(admin, Admin, nil, Lifetime)
	secret, err := deriveKeys(root).Sign(founder)
	if err != nil {
		return nil, err
	}
	folders[ClientDir] = map[string][]byte{AuthorityFile: authority, TokenFile: []byte(secret + "\n")}
	folders[string(ResourceManager)][rootKeyFile] = []byte(hex.EncodeToString(root))
	folders[string(ResourceManager)][founderFile], err = json.Marshal(founder)
	return folders, err
}

func newKey() []byte {
	key := make([]byte, keySize)
	rand.Read(key)
	return key
}

// Founder returns the record of the token that Generate made.
func (b *Bundle) Founder() (*wire.Token, error) {
	text, err := readPrivate(b.Dir, founderFile)
	if err != nil {
		return nil, err
	}
	token := new(wire.Token)
	return token, json.Unmarshal(text, token)
}
