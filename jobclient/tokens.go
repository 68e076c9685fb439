package jobclient

import (
	"cmp"
	"context"
	"time"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// A Token is the cluster's record of a token, which does not hold its secret.
type Token struct {
	ID   string `json:"id"`
	User string `json:"user"`
	// Role is viewer, user or admin.
	Role    string    `json:"role"`
	Groups  []string  `json:"groups"`
	Expires time.Time `json:"expires"`
}

func tokenOf(t *wire.Token) Token {
	return Token{t.GetId(), t.GetUser(), t.GetRole(), t.GetGroups(), timeOf(t.GetExpires())}
}

// CreateToken makes a token, and returns its record and the secret that its holder shows. It is for admins.
func (c *Client) CreateToken(ctx context.Context, user, role string, groups []string, lifetime time.Duration) (Token, string, error) {
	created, err := driver.Call(ctx, c.conn, wire.ClientServiceClient.CreateToken,
		&wire.CreateTokenRequest{User: user, Role: cmp.Or(role, creds.User), Groups: groups, LifetimeMs: lifetime.Milliseconds()})
	return tokenOf(created.GetToken()), created.GetSecret(), err
}

// Tokens returns the tokens in force: all of them for an admin, and otherwise the caller's own.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	return driver.List(ctx, c.conn, wire.ClientServiceClient.ListTokens, tokenOf)
}

// RevokeToken ends a token, and the calls that are using it. Jobs that it submitted go on.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	_, err := driver.Call(ctx, c.conn, wire.ClientServiceClient.RevokeToken, &wire.Token{Id: id})
	return err
}
