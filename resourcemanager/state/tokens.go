package state

import (
	"fmt"
	"maps"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// maxTokens is the most tokens that may be in force at once.
const maxTokens = 100_000

func (s *State) found(tokens []*wire.Token) {
	if s.Cluster != 0 {
		return
	}
	s.Origin, s.Cluster = s.now, s.now
	for _, token := range tokens {
		s.Tokens[token.Id] = token
	}
}

func (s *State) addToken(token *wire.Token) error {
	maps.DeleteFunc(s.Tokens, func(_ string, t *wire.Token) bool { return t.Expires <= s.now })
	if len(s.Tokens) >= maxTokens {
		return fmt.Errorf("the token is %w: the cluster has %d, which is its limit", ErrRefused, maxTokens)
	}
	s.Tokens[token.Id] = token
	return nil
}

func (s *State) revokeToken(id string) error {
	token := s.Tokens[id]
	if token == nil {
		return fmt.Errorf("the token %q is %w", id, ErrNotFound)
	}
	for _, other := range s.Tokens {
		if token.Role != creds.Admin || other.Id != id && other.Role == creds.Admin && other.Expires >= token.Expires {
			delete(s.Tokens, id)
			s.changes.Revoked = append(s.changes.Revoked, id)
			return nil
		}
	}
	return fmt.Errorf("revoking %s is %w: no other admin's token lasts as long, so the cluster could be left with none; create one first, with -expires 3650d", id, ErrRefused)
}
