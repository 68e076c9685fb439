//go:build unix

package test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func refused(t *testing.T, err error, code connect.Code) {
	t.Helper()
	if err == nil || connect.CodeOf(err) != code {
		t.Errorf("got %v, want %v", err, code)
	}
}

func drain[M any](stream *connect.ServerStreamForClient[M], err error) error {
	return rpc.Each(stream, err, func(*M) error { return nil })
}

// caller calls daemons of a role with a token, and no certificate.
func (c *cluster) caller(role creds.Role, token string) *rpc.Client {
	authority, err := creds.LoadAuthority(c.config())
	testkit.Must(c.t, err)
	client := rpc.NewClient(authority.Dialing(role), token)
	c.t.Cleanup(client.Close)
	return client
}

// running starts a command that sleeps after the script, and returns what its container was told.
func (c *cluster) running(script string) *wire.ContainerInfo {
	p := c.bobbin("run", "--", "sh", "-c", script+"; base64 < .container >&2; echo told >&2; sleep 600").start(c.t).says(c.t, "told\n")
	data, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(p.stderr.String(), "told\n"))
	info := new(wire.ContainerInfo)
	testkit.Must(c.t, errors.Join(err, proto.Unmarshal(data, info)))
	return info
}

func TestTokensAndRoles(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.resource.cpu-vcores=4")
	testkit.Files{"in": "warp\n"}.Write(t, c.work)
	user, viewer, brief := c.token("weaver", "user"), c.token("screen", "viewer"), c.token("temp", "admin", "-expires", "2s")
	id := c.bobbin("run", "-detach", "--", "sleep", "600").text(t)
	expiring := as(brief, c.bobbin("job", "-wait", id)).start(t)

	_, err := rpc.Stub(wire.NewClientServiceClient, c.caller(creds.ResourceManager, ""), c.port("rm1", "port")).Prepare(t.Context(), &wire.PrepareRequest{})
	refused(t, err, connect.CodeUnauthenticated)
	as(user+"x", c.bobbin("node", "-list")).exits(t, 1, "damaged, or is not this cluster's")

	as(viewer, c.bobbin("application", "-status", id)).exits(t, 0)
	as(viewer, c.bobbin("jar", "wordcount", "in", "out")).exits(t, 1, "viewer, may not submit")
	for _, token := range []string{user, viewer} {
		as(token, c.bobbin("application", "-kill", id)).exits(t, 1, "may not")
		as(token, c.bobbin("logs", id)).exits(t, 1, "may not read")
		as(token, c.bobbin("token", "create", "-user", "weaver", "-role", "admin")).exits(t, 1, "may not create tokens")
		_, err := c.connect(token).Kill(t.Context(), id)
		testkit.Equal(t, errors.Is(err, jobclient.ErrDenied), true)
		testkit.Equal(t, errors.Is(c.connect(token).Logs(t.Context(), id, jobclient.LogOptions{}, nil), jobclient.ErrDenied), true)
	}
	as(user, c.bobbin("application", "-status", id)).exits(t, 1, "may not read")
	testkit.Equal(t, as(user, c.bobbin("application", "-list", "-json")).text(t), "[]")

	// Revoking a token, like its expiry, ends the calls that use it.
	record, secret, err := c.CreateToken(t.Context(), "deputy", "admin", []string{"ops"}, time.Hour)
	testkit.Must(t, err)
	watching := as(secret, c.bobbin("job", "-wait", id)).start(t).says(t, "Waiting for")
	testkit.Fails(t, errors.New(c.bobbin("token", "list").text(t)), record.ID, "ops")
	c.bobbin("token", "revoke", record.ID).exits(t, 0)
	watching.exits(t, 1, "revoked")
	as(secret, c.bobbin("node", "-list")).exits(t, 1, "revoked")
	expiring.exits(t, 1, "expired")
	as(brief, c.bobbin("node", "-list")).exits(t, 1, "expired")

	// The last admin's token stays, even beside one that ends sooner.
	_, _, err = c.CreateToken(t.Context(), "deputy", "admin", nil, time.Hour)
	testkit.Must(t, err)
	tokens, err := c.Tokens(t.Context())
	testkit.Must(t, err)
	for _, token := range tokens {
		if token.Role == "admin" && token.Expires.After(time.Now().AddDate(1, 0, 0)) {
			testkit.Fails(t, c.RevokeToken(t.Context(), token.ID), "no other admin")
		}
	}
	testkit.Equal(t, testkit.Names(t, c.work), []string{"in"})
}

func TestAJobsTokenOpensOnlyItsOwnData(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.resource.cpu-vcores=4")
	key := filepath.Join(c.dir, "nodemanager", "identity.pem")
	owner := c.running("cd ../shared; echo junk > plain; ln -s " + key + " link; mkfifo pipe; cd ../$CONTAINER_ID")
	stranger := c.running("true")
	fetch := func(token, file string) error {
		request := &wire.FetchRequest{Application: owner.Application, File: file}
		return drain(rpc.Stub(wire.NewShuffleServiceClient, c.caller(creds.NodeManager, token), owner.NodeAddress).Fetch(t.Context(), request))
	}
	refused(t, fetch(owner.Token, "plain"), connect.CodeDataLoss) // it was opened, and is no map's output
	refused(t, fetch(stranger.Token, "plain"), connect.CodePermissionDenied)
	refused(t, fetch("", "plain"), connect.CodeUnauthenticated)
	refused(t, fetch(c.bobbin("token").text(t), "plain"), connect.CodeUnauthenticated)
	refused(t, fetch(owner.Token, "link"), connect.CodeNotFound)
	refused(t, fetch(owner.Token, "pipe"), connect.CodeNotFound)
	refused(t, fetch(owner.Token, "../../../identity.json"), connect.CodeInvalidArgument)

	manager, asJob := c.port("rm1", "port"), c.caller(creds.ResourceManager, owner.Token)
	refused(t, drain(rpc.Stub(wire.NewClientServiceClient, asJob, manager).ListNodes(t.Context(), &wire.Empty{})), connect.CodeUnauthenticated)
	_, err := rpc.Stub(wire.NewNodeServiceClient, asJob, manager).GetSecrets(t.Context(), &wire.ApplicationRef{Id: stranger.Application})
	refused(t, err, connect.CodePermissionDenied)
	refused(t, drain(rpc.Stub(wire.NewAgentServiceClient, c.caller(creds.NodeManager, owner.Token), owner.NodeAddress).
		Logs(t.Context(), &wire.LogsRequest{Application: stranger.Application})), connect.CodePermissionDenied)

	// It dies with the attempt.
	_, err = c.Kill(t.Context(), owner.Application)
	testkit.Must(t, err)
	_, err = rpc.Stub(wire.NewMasterServiceClient, asJob, manager).BeginCommit(t.Context(), &wire.Account{})
	refused(t, err, wire.CodeOver)
	eventually(t, "the node refuses it", func() bool { return connect.CodeOf(fetch(owner.Token, "plain")) == connect.CodeUnauthenticated })
}

func TestBundlesKeepToTheirRolesAndTheirCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	manager, nodeBundle := c.port("rm1", "port"), filepath.Join(c.dir, "nodemanager")
	onLoopback := func(role, bundle string, options ...string) *process {
		return bobbin(t, c.work, append([]string{
			role, "-config", bundle, "-Dbobbin.data.dir=" + t.TempDir(), "-Dbobbin.gossip.join=" + c.port("rm1", "gossipPort"),
			"-Dyarn.nodemanager.address=127.0.0.1:0", "-Dyarn.nodemanager.webapp.address=127.0.0.1:0", "-Dbobbin.nodemanager.gossip.port=0",
		}, options...)...)
	}
	onLoopback("resourcemanager", nodeBundle).exits(t, 1, "not a valid bundle for a resourcemanager")

	// A node's certificate opens nothing of a resource manager's, and does not pass for one.
	bundle, err := creds.LoadBundle(nodeBundle, creds.NodeManager)
	testkit.Must(t, err)
	asNode := rpc.NewClient(bundle.Dialing(creds.ResourceManager), "")
	defer asNode.Close()
	_, err = rpc.Stub(wire.NewPeerServiceClient, asNode, manager).Describe(t.Context(), &wire.Empty{})
	refused(t, err, connect.CodePermissionDenied)
	_, err = rpc.Stub(wire.NewClientServiceClient, asNode, manager).CreateToken(t.Context(), &wire.CreateTokenRequest{})
	refused(t, err, connect.CodeUnauthenticated)
	raft, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+manager+"/raft/any", nil)
	response, err := asNode.Do(raft)
	testkit.Must(t, errors.Join(err, response.Body.Close()))
	testkit.Equal(t, response.StatusCode, http.StatusForbidden)
	c.bobbin("node", "-list", "-Dyarn.resourcemanager.address="+c.port("nm1", "port")).exits(t, 1, "not a resource manager of this cluster")

	// Another cluster's node can neither gossip nor call.
	bobbin(t, c.work, "init", "other", "-resourcemanagers", "127.0.0.1").exits(t, 0)
	foreign := onLoopback("nodemanager", "other/nodemanager").start(t).says(t, "belongs to another cluster")
	testkit.Must(t, foreign.Process.Signal(os.Interrupt))
	foreign.exits(t, 0)
	other, err := creds.LoadBundle(filepath.Join(c.work, "other", "nodemanager"), creds.NodeManager)
	testkit.Must(t, err)
	config := bundle.Dialing(creds.ResourceManager)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &other.Current().Certificate, nil }
	_, err = rpc.Stub(wire.NewNodeServiceClient, rpc.NewClient(config, ""), manager).GetSecrets(t.Context(), &wire.ApplicationRef{})
	if err == nil || connect.IsWireError(err) {
		t.Errorf("got %v, want the handshake to fail", err)
	}

	// A node that others could not reach is refused, with both ends named.
	onLoopback("nodemanager", nodeBundle, "-Dbobbin.advertise.host=0.0.0.0").exits(t, 2, "wildcard", c.port("rm1", "gossipPort"))
	onLoopback("nodemanager", nodeBundle, "-Dbobbin.advertise.host=127.0.0.2").exits(t, 1, "at "+manager+" cannot reach", "advertises, 127.0.0.2:")
	nodes, err := c.Nodes(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, len(nodes), 1)

	testkit.Must(t, os.Chmod(filepath.Join(nodeBundle, "gossip.key"), 0o644))
	onLoopback("nodemanager", nodeBundle).exits(t, 1, "open to every user")
	plain, err := net.Dial("tcp", manager)
	testkit.Must(t, err)
	_, err = io.WriteString(plain, "GET / HTTP/1.0\r\n\r\n")
	answer, _ := io.ReadAll(plain)
	testkit.Must(t, errors.Join(err, plain.Close()))
	testkit.Fails(t, errors.New(string(answer)), "HTTPS server")
}

func tarOf(t *testing.T, headers ...tar.Header) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, header := range headers {
		testkit.Must(t, w.WriteHeader(&header))
	}
	testkit.Must(t, w.Close())
	return b.String()
}

func TestRequestsAreCheckedAndBounded(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1)
	testkit.Files{"in": "warp\n", "up.tar": tarOf(t, tar.Header{Name: "../../escaped"})}.Write(t, c.work)
	c.bobbin("run", "-files", "in#../escaped", "--", "true").exits(t, 1, "outside the container's folder")
	c.bobbin("run", "-archives", "up.tar", "--", "true").exits(t, 1, "outside the archive's folder")

	// The cluster checks again what a client has, and knowing a digest grants nothing.
	ctx, manager := context.Background(), c.port("rm1", "port")
	asAdmin, asUser := c.caller(creds.ResourceManager, c.bobbin("token").text(t)), c.caller(creds.ResourceManager, c.token("weaver", "user"))
	digest, err := rpc.NewCluster(asAdmin, func() []string { return []string{manager} }).Put(ctx, time.Second, strings.NewReader("the admin's"))
	testkit.Must(t, err)
	tokens, err := c.Tokens(ctx)
	testkit.Must(t, err)
	for _, token := range tokens {
		refused(t, drain(rpc.Stub(wire.NewContentServiceClient, asUser, manager).Get(ctx, &wire.Item{User: token.User, Digest: digest})), connect.CodeDataLoss)
	}
	admin := rpc.Stub(wire.NewClientServiceClient, asAdmin, manager)
	prepared, err := admin.Prepare(ctx, &wire.PrepareRequest{})
	testkit.Must(t, err)
	submit := func(change func(*wire.ApplicationSpec)) (*wire.ApplicationStatus, error) {
		spec := &wire.ApplicationSpec{
			Queue: "default", Platform: wire.Platform, MaxAttempts: 1, Files: []*wire.File{{Name: "file", Digest: digest}},
			Master: &wire.Launch{Command: []string{"sleep", "600"}, Size: &wire.Size{MemoryMb: 1}},
			Worker: &wire.Launch{Command: []string{"true"}, Size: &wire.Size{MemoryMb: 1, Vcores: 1}},
		}
		change(spec)
		return admin.Submit(ctx, &wire.SubmitRequest{Application: prepared.Application, Spec: spec})
	}
	for want, change := range map[string]func(*wire.ApplicationSpec){
		"outside the container's folder": func(s *wire.ApplicationSpec) { s.Files[0].Name = "../escaped" },
		"malformed digest":               func(s *wire.ApplicationSpec) { s.Files[0].Digest = "../../raft/log.db" },
		"may not pass 256 KiB":           func(s *wire.ApplicationSpec) { s.Worker.Command = []string{strings.Repeat("x", 300<<10)} },
		"larger than configured max":     func(s *wire.ApplicationSpec) { s.Name = strings.Repeat("x", wire.MaxMessage) },
		"not a container's size":         func(s *wire.ApplicationSpec) { s.Worker.Size.MemoryMb = -5 },
		"built for plan9/mips":           func(s *wire.ApplicationSpec) { s.Platform = "plan9/mips" },
		"needs a command":                func(s *wire.ApplicationSpec) { s.Master.Command = nil },
	} {
		_, err := submit(change)
		testkit.Fails(t, err, want)
	}

	// Submitting twice is harmless.
	for _, name := range []string{"first", "second"} {
		status, err := submit(func(s *wire.ApplicationSpec) { s.Name = name })
		testkit.Must(t, err)
		testkit.Equal(t, status.Application.Spec.Name, "first")
	}
}

func TestSecretsReachOnlyTheJob(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-battery"
	c := startCluster(t, 3, 1, "-Dbobbin.log.level=debug")
	testkit.Files{"in": "SECRET STALL\n", "password": secret}.Write(t, c.work)
	testkit.Files{"s3-site.xml": "<configuration><property name='fs.s3a.secret.key' value='" + secret + "'/></configuration>"}.Write(t, c.config())
	holders := func() (paths []string) {
		_ = filepath.WalkDir(c.dir, func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && entry.Name() != "s3-site.xml" {
				if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(secret)) {
					paths = append(paths, filepath.Base(filepath.Dir(path))+"/"+entry.Name())
				}
			}
			return nil
		})
		return paths
	}
	p, resume := c.stalled("-secret", "PASSWORD=@password", "in", "out")
	testkit.Equal(t, holders(), []string{".secrets/PASSWORD", ".secrets/PASSWORD"}) // the master's and the worker's
	stored, _ := filepath.Glob(filepath.Join(c.dir, "rm*", "content", "*", "*"))
	resume()
	testkit.Equal(t, strings.Contains(p.exits(t, 0).stderr.String(), secret), false)
	testkit.Equal(t, readFile(t, c.work, "out", "part-r-00000"), "STALL\t1\na secret of 21 bytes\t1\n")
	eventually(t, "the secrets are gone, the sealed copies too", func() bool {
		gone := 0
		for _, path := range stored {
			if _, err := os.Stat(path); err != nil {
				gone++
			}
		}
		return len(holders()) == 0 && gone == 3
	})

	// Nor are those of a retry kept, which attaches and starts nothing.
	sealed := func() (n int) {
		paths, _ := filepath.Glob(filepath.Join(c.dir, "rm*", "content", "*", "*"))
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.Size() > 50_000 && info.Size() < 51_000 {
				n++
			}
		}
		return n
	}
	testkit.Files{"large": strings.Repeat("x", 50_000)}.Write(t, c.work)
	id := c.bobbin("run", "-detach", "-key", "once", "-secret", "KEY=@large", "--", "sleep", "600").text(t)
	eventually(t, "every member has the first one's", func() bool { return sealed() == 3 })
	c.bobbin("run", "-detach", "-key", "once", "-secret", "KEY=@large", "--", "sleep", "600").exits(t, 0, "Attaching to")
	c.bobbin("application", "-kill", id).exits(t, 0)
	eventually(t, "all are gone", func() bool { return sealed() == 0 })
}
