package resourcemanager

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/resourcemanager/state"
)

const maxGroups = 100

func (clientService) CreateToken(ctx context.Context, request *wire.CreateTokenRequest) (*wire.CreateTokenResponse, error) {
	c := callerOf(ctx)
	notWord := func(s string) bool { return !wire.IsWord(s) }
	switch {
	case !c.isAdmin():
		return nil, c.denied("create tokens")
	case notWord(request.User) || slices.ContainsFunc(request.Groups, notWord) || len(request.Groups) > maxGroups:
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "a user, and each of up to %d groups, is named by up to 64 ASCII letters, digits and _.@-", maxGroups)
	case !slices.Contains([]string{creds.Viewer, creds.User, creds.Admin}, request.Role):
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "the role is viewer, user or admin")
	case request.LifetimeMs < 1 || request.LifetimeMs > creds.Lifetime.Milliseconds():
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "a token lasts for up to ten years")
	}
	token := creds.NewToken(request.User, request.Role, request.Groups, time.Duration(request.LifetimeMs)*time.Millisecond)
	secret, err := c.keys.Sign(token)
	if err == nil {
		_, err = c.propose(ctx, &state.Command{Kind: &state.Command_AddToken{AddToken: token}})
	}
	if err != nil {
		return nil, err
	}
	c.Logger.Info("Token created", "id", token.Id, "user", token.User, "role", token.Role, "by", c.token.User)
	return &wire.CreateTokenResponse{Token: token, Secret: secret}, nil
}

func (clientService) ListTokens(ctx context.Context, _ *wire.Empty, stream *connect.ServerStream[wire.Token]) error {
	c := callerOf(ctx)
	c.mu.Lock()
	tokens := slices.Collect(maps.Values(c.state.Tokens))
	c.mu.Unlock()
	tokens = slices.DeleteFunc(tokens, func(t *wire.Token) bool {
		return t.Expires <= time.Now().UnixMilli() || !c.isAdmin() && t.Id != c.token.Id
	})
	slices.SortFunc(tokens, func(a, b *wire.Token) int { return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Id, b.Id)) })
	return sendAll(stream, tokens)
}

func (clientService) RevokeToken(ctx context.Context, token *wire.Token) (*wire.Empty, error) {
	c := callerOf(ctx)
	if !c.isAdmin() && token.Id != c.token.Id {
		return nil, c.denied("revoke others' tokens")
	}
	// This call outlives its own token, if that is the one, but not the term.
	_, err := c.propose(c.ctx, &state.Command{Kind: &state.Command_RevokeToken{RevokeToken: wire.Text(token.Id, 80)}})
	if err == nil {
		c.Logger.Info("Token revoked", "id", token.Id, "by", c.token.User)
	}
	return &wire.Empty{}, err
}
