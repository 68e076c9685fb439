//go:build faults && linux

package test

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestFaultJobsRunAsAccountsOfTheirOwn(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, "-Dyarn.nodemanager.resource.cpu-vcores=4")
	weaver, dyer := c.token("weaver", "user"), c.token("dyer", "user")
	identity := func(token string) string {
		return as(token, c.bobbin("run", "--", "sh", "-c", "echo $(id -u) $(id -G) $(grep NoNewPrivs /proc/self/status)")).text(t)
	}
	weavers, dyers := identity(weaver)[:10], identity(dyer)[:10]
	testkit.Equal(t, identity(weaver), weavers+" "+weavers+" NoNewPrivs: 1")
	testkit.Equal(t, []any{weavers[:4], dyers[:4], weavers == dyers}, []any{"1900", "1900", false})
	// The system's accounts are never a job's, whatever its user is called.
	for _, name := range []string{"root", "daemon", "nobody"} {
		_, err := user.Lookup(name)
		testkit.Must(t, err)
		testkit.Equal(t, identity(c.token(name, "user"))[:4], "1900")
	}

	testkit.Files{"in": "warp\n", "private": "the weaver's"}.Write(t, c.work)
	p := as(weaver, c.bobbin("run", "-files", "private", "-secret", "KEY=@private", "--", "sh", "-c",
		`echo mine > ../shared/mine; cat "$PWD/private" .secrets/KEY > /dev/stdout && echo "$PWD is ready" > /dev/stderr; sleep 600`)).start(t).says(t, " is ready")
	home, _, _ := strings.Cut(p.stderr.String(), " is ready")
	cached, _ := filepath.Glob(filepath.Join(c.dir, "nm1", "cache", "*", "*"))
	logs, _ := filepath.Glob(filepath.Join(c.dir, "nm1", "logs", "*", "*", "stdout"))
	closed := []string{
		filepath.Join(c.dir, "nodemanager", "identity.pem"), filepath.Join(c.dir, "nodemanager", "gossip.key"),
		filepath.Join(c.dir, "resourcemanager", "manager.key"), filepath.Join(c.dir, "client", "token"), filepath.Join(c.dir, "rm1", "raft", "log.db"),
		home + "/private", home + "/.secrets/KEY", home + "/.container", home + "/../shared/mine", cached[0], logs[len(logs)-1],
	}
	for _, path := range closed {
		as(dyer, c.bobbin("run", "--", "cat", path)).exits(t, 1, "Permission denied")
	}
	as(weaver, c.bobbin("run", "-files", "private", "--", "sh", "-c", "chmod u+w private || echo more >> private")).exits(t, 2, "Permission denied")

	// The node manager follows no link as it clears a job's folder.
	as(dyer, c.bobbin("run", "--", "sh", "-c", "ln -s "+c.work+" link; ln -s "+c.work+" ../shared/link; mkdir shut; chmod 0 shut")).exits(t, 0)
	as(dyer, c.bobbin("jar", "wordcount", "in", "out")).exits(t, 0)
	testkit.Equal(t, testkit.Names(t, c.work), []string{"in", "out", "private"})
	info, err := os.Stat(filepath.Join(c.work, "out", "part-r-00000"))
	testkit.Must(t, err)
	testkit.Equal(t, fmt.Sprint(info.Sys().(*syscall.Stat_t).Uid), dyers)

	testkit.Must(t, errors.Join(os.Chmod(filepath.Join(c.work, "private"), 0o600), os.Mkdir(filepath.Join(c.work, "roots"), 0o755)))
	as(dyer, c.bobbin("jar", "wordcount", "private", "new")).exits(t, 1, "private at byte offset 0: permission denied (the job runs as OS user "+dyers+")")
	as(dyer, c.bobbin("jar", "wordcount", "in", "roots/new")).exits(t, 1, "as OS user "+dyers+", cannot write the output")

	testkit.Must(t, os.Chmod(c.dir, 0o700))
	as(dyer, c.bobbin("run", "--", "sh", "-c", "touch $HOME/new")).exits(t, 1, c.dir+", which other users cannot pass through")
}

func TestFaultNodeThatIsNotRootServesOnlyAdmins(t *testing.T) {
	t.Parallel()
	const nobody = 65534
	dir := filepath.Join(openDir(t), "cluster")
	unprivileged := func(args ...string) *process {
		p := bobbin(t, "/", args...)
		p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return p
	}
	t.Cleanup(func() { unprivileged("cluster", "stop", "-dir", dir).exits(t, 0) })
	unprivileged("cluster", "start", "-dir", dir).exits(t, 0)
	c := &cluster{t: t, dir: dir, work: "/"}
	testkit.Equal(t, c.bobbin("run", "--", "sh", "-c", "mkdir -p a/b; chmod 0 a; id -u").text(t), "65534")
	as(c.token("weaver", "user"), c.bobbin("run", "--", "true")).exits(t, 1, "serve only admins")
	eventually(t, "the closed folder is cleared", func() bool {
		left, _ := filepath.Glob(filepath.Join(dir, "nm1", "apps", "application_*"))
		return len(left) == 0
	})
	info, err := os.Stat(dir)
	testkit.Must(t, err)
	testkit.Equal(t, info.Mode().Perm(), 0o700)
}
