package creds

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// The roles of users' tokens.
const (
	Viewer = "viewer"
	User   = "user"
	Admin  = "admin"
)

// NewToken returns the record of a new token.
func NewToken(user, role string, groups []string, lifetime time.Duration) *wire.Token {
	expires := time.Now().Add(lifetime + time.Second - 1).Truncate(time.Second) // which is all that a JWT holds
	return &wire.Token{Id: strings.ToLower(rand.Text()[:12]), User: user, Role: role, Groups: groups, Expires: expires.UnixMilli()}
}

// Keys are what resource managers alone hold.
type Keys struct {
	tokens, jobs, secrets []byte
}

// Keys reads a resource manager's keys.
func (b *Bundle) Keys() (*Keys, error) {
	root, err := readKeys(b.Dir, rootKeyFile)
	if err != nil {
		return nil, err
	}
	return deriveKeys(root[0]), nil
}

func deriveKeys(root []byte) *Keys {
	return &Keys{tokens: mac(root, "tokens"), jobs: mac(root, "jobs"), secrets: mac(root, "secrets")}
}

func mac(key []byte, message string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(message))
	return h.Sum(nil)
}

// Sign returns the secret that a user shows. It proves only the token's ID:
// what the holder may do is in the cluster's record, and ends when that is removed.
func (k *Keys) Sign(token *wire.Token) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		ID: token.Id, Subject: token.User, ExpiresAt: jwt.NewNumericDate(time.UnixMilli(token.Expires)),
	}).SignedString(k.tokens)
}

// Verify returns the ID of a user's token.
func (k *Keys) Verify(secret string) (id string, err error) {
	var claims jwt.RegisteredClaims
	_, err = jwt.ParseWithClaims(secret, &claims, func(*jwt.Token) (any, error) { return k.tokens, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired())
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return "", fmt.Errorf("the token expired at %s; ask an admin for a new one", claims.ExpiresAt.Format(time.RFC3339))
	case err != nil:
		return "", errors.New("the token is damaged, or is not this cluster's")
	}
	return claims.ID, nil
}

// TokenUser returns the user that LoadToken's token names, or "". It proves nothing.
func TokenUser(dir string) string {
	token, _ := LoadToken(dir) // the cluster says what is wrong with it
	user, _ := Claims(token)
	return user
}

// Claims returns what a user's token says of itself, or zeros if it is none. It proves nothing.
func Claims(token string) (user string, expires time.Time) {
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil || claims.ExpiresAt == nil {
		return "", time.Time{}
	}
	return claims.Subject, claims.ExpiresAt.Time
}

const jobPrefix = "job:"

// JobToken returns the token of an application's attempt. Any member can work
// it out, so it is stored nowhere.
func (k *Keys) JobToken(application string, attempt int32) string {
	subject := fmt.Sprintf("%s%s:%d:", jobPrefix, application, attempt)
	return subject + base64.RawURLEncoding.EncodeToString(mac(k.jobs, subject))
}

// VerifyJob returns the attempt that a job's token is for, and whether it is one.
func (k *Keys) VerifyJob(secret string) (application string, attempt int32, ok bool) {
	parts := strings.SplitN(secret, ":", 4)
	if len(parts) != 4 {
		return "", 0, false
	}
	n, _ := strconv.ParseInt(parts[2], 10, 32) // a malformed number fails the comparison
	return parts[1], int32(n), Same(secret, k.JobToken(parts[1], int32(n)))
}

// Same compares tokens in constant time. An empty one equals nothing.
func Same(a, b string) bool { return a != "" && hmac.Equal([]byte(a), []byte(b)) }

// Seal encrypts an application's secrets.
func (k *Keys) Seal(application string, plain []byte) []byte {
	return k.cipher().Seal(nil, nil, plain, []byte(application))
}

// Open undoes Seal.
func (k *Keys) Open(application string, sealed []byte) ([]byte, error) {
	return k.cipher().Open(nil, nil, sealed, []byte(application))
}

func (k *Keys) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(k.secrets) // both fail only for a key of another size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
