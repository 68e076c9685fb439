package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const (
	// patience covers an election.
	patience    = 5 * time.Second
	tokenAdvice = "Ask an admin to run \"bobbin token create\", and put the token in the config folder's file token, or in " + creds.TokenVariable + "."
)

// checkClient checks the cluster that this user's commands would call.
func (e *exam) checkClient(ctx context.Context, markers []string) {
	settings, found := e.findCluster()
	if !found {
		return
	}
	dir, addresses := conf.CredentialsDir.Get(settings), conf.ResourceManagers.Get(settings)
	token := e.checkToken(dir)
	authority, err := creds.LoadAuthority(dir)
	if err != nil {
		e.add("credentials", Error, "Ask an admin for the cluster's "+creds.AuthorityFile+", and put it in the config folder.", "%v", err)
		return
	}
	e.checkExpiry("the authority's certificate", authority.Expires(), "Ask an admin for the current "+creds.AuthorityFile+". An admin makes one with \"bobbin renew\".")
	client := rpc.NewClient(authority.Dialing(creds.ResourceManager), token)
	defer client.Close()
	if !e.checkManagers(ctx, client, addresses) || token == "" {
		return
	}
	cluster := rpc.NewCluster(client, func() []string { return addresses })
	if !e.checkNodes(ctx, cluster) {
		return
	}
	examination, err := examine(ctx, cluster, &wire.ExamineRequest{Paths: true, Markers: markers})
	switch {
	case connect.CodeOf(err) == connect.CodePermissionDenied:
		e.add("network", Skipped, "Ask an admin to run this too.", "only an admin can check the daemons' paths to each other, clocks, keys and mounts")
	case err != nil:
		e.add("cluster", Error, "Try again. If the leader runs an earlier build, upgrade it.", "the leader did not examine the daemons: %v", err)
	default:
		e.judge(examination, markers)
	}
}

// findCluster returns the settings that name it.
func (e *exam) findCluster() (*conf.Settings, bool) {
	if len(conf.ResourceManagers.Get(e.settings)) > 0 {
		return e.settings, true
	}
	local := creds.LocalClientDir()
	if _, err := os.Stat(local); err != nil {
		level := Skipped
		if conf.Framework.Get(e.settings) == "yarn" {
			level = Error
		}
		e.add("cluster", level, `For one, run "bobbin cluster start", or pass -config with a folder that "bobbin init" made.`, "no cluster is set up, so jobs can run only on this machine")
		return nil, false
	}
	settings, err := conf.Load(local)
	if err != nil {
		e.add("settings", Error, `Run "bobbin cluster start", which writes it again.`, "%v", err)
	}
	return settings, err == nil
}

// checkToken returns it, if it may be valid.
func (e *exam) checkToken(dir string) string {
	token, err := creds.LoadToken(dir)
	switch user, expires := creds.Claims(token); {
	case err != nil:
		e.add("credentials", Error, tokenAdvice, "%v", err)
	case user == "":
		e.add("credentials", Error, tokenAdvice, "the token is damaged")
	case e.checkExpiry("the token of "+user, expires, tokenAdvice):
		return token
	}
	return ""
}

// A greeting is what a resource manager shows to any caller, leader or no.
type greeting struct {
	skew time.Duration // the least by which its clock can be ahead of this one, or behind
	err  error
}

func greet(ctx context.Context, client *rpc.Client, address string) greeting {
	ctx, cancel := context.WithTimeout(ctx, 3*rpc.DialTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+address+"/", nil)
	if err != nil {
		return greeting{err: err}
	}
	sent := time.Now()
	response, err := client.Do(request)
	if err != nil {
		return greeting{err: err}
	}
	_ = response.Body.Close()
	date, err := http.ParseTime(response.Header.Get("Date")) // which is rounded down to a second
	return greeting{min(date.Add(time.Second).Sub(sent), 0) + max(time.Until(date), 0), err}
}

// checkManagers reports whether any answers.
func (e *exam) checkManagers(ctx context.Context, client *rpc.Client, addresses []string) bool {
	greetings := make([]greeting, len(addresses))
	var all sync.WaitGroup
	for i, address := range addresses {
		all.Go(func() { greetings[i] = greet(ctx, client, address) })
	}
	all.Wait()
	var up, skewed []string
	for i, g := range greetings {
		if g.err == nil {
			up = append(up, addresses[i])
		}
		if g.err == nil && g.skew.Abs() > maxSkew {
			skewed = append(skewed, addresses[i]+" is "+offset(g.skew))
		}
	}
	level := Error
	if len(up) > 0 {
		level = Warning
		e.ok("network", "this machine reaches the resource managers at %s", some(up))
	}
	for i, g := range greetings {
		if g.err != nil {
			e.add("network", level, adviceFor(g.err), "the resource manager at %s cannot be reached: %v", addresses[i], g.err)
		}
	}
	if len(skewed) > 0 {
		e.add("clocks", Warning, clockAdvice, "against this machine's clock, %s", some(skewed))
	} else if len(up) > 0 {
		e.ok("clocks", "this machine's is within %v of the resource managers'", maxSkew)
	}
	return len(up) > 0
}

func adviceFor(err error) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "Check this machine's clock. If that is right, a certificate has expired. " + renewAdvice
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "What answers is not a resource manager of the cluster that " + creds.AuthorityFile + " is for. Get the current file, or correct " + conf.ResourceManagers.Name + "."
	} else if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "Add the name to DNS, or correct " + conf.ResourceManagers.Name + "."
	} else if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "dial" {
		return "It is frozen, or the port is another service's. Restart it, or correct " + conf.ResourceManagers.Name + "."
	} else if op.Timeout() {
		return "Check that its machine is up, and open that port to this one for TCP."
	}
	return `Start it: systemctl start bobbin-resourcemanager, or "bobbin cluster start" for a local one. If it stops, run "bobbin doctor" there with its bundle.`
}

// checkNodes reports whether the leader answers, and takes the token.
func (e *exam) checkNodes(ctx context.Context, cluster *rpc.Cluster) bool {
	var nodes []*wire.NodeStatus
	var leader string
	err := cluster.Call(ctx, patience, func(t *rpc.Try) error {
		nodes, leader = nil, t.Address
		stream, err := rpc.On(t, wire.NewClientServiceClient).ListNodes(ctx, &wire.Empty{})
		return rpc.Each(stream, err, func(s *wire.NodeStatus) error {
			nodes = append(nodes, s)
			return nil
		})
	})
	switch code := connect.CodeOf(err); {
	case err == nil:
		e.ok("cluster", "%s leads", leader)
		e.judgeNodes(nodes)
	case code == connect.CodeUnauthenticated:
		e.add("credentials", Error, tokenAdvice, "%v", err)
	case code == connect.CodeFailedPrecondition:
		e.add("versions", Error, "Install the build that the cluster runs.", "%v", err)
	default:
		e.add("cluster", Error, `Start the resource managers that are down: a new cluster needs all, and later a majority. If they are up, run "bobbin doctor" on each with its bundle. `+
			`If a majority is gone for good, see "bobbin rmadmin -help".`, "%v", err)
	}
	return err == nil
}

func examine(ctx context.Context, cluster *rpc.Cluster, request *wire.ExamineRequest) (*wire.Examination, error) {
	return rpc.Unary(ctx, cluster, patience, wire.NewDoctorServiceClient, wire.DoctorServiceClient.Examine, request)
}
