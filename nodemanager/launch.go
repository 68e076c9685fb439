//go:build unix

package nodemanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/nodemanager/keeper"
)

// A launch is one container's life on this node.
type launch struct {
	*wire.Container
	node     *node
	app      *wire.Tenant
	appSpec  wire.ApplicationSpec // read from app as the launch begins
	tenant   *tenant
	managers []string
	// localDirs are its folders on the node's other disks.
	localDirs []string
}

// tailSize bytes of a failed container's stderr go with its exit.
const tailSize = 4096

func (l *launch) dir() string { return l.node.path("apps", l.app.Id, filepath.Base(l.Id)) }

func (l *launch) spec() (spec *wire.Launch, label string) {
	if l.Ask == nil {
		return l.appSpec.GetMaster(), masterLabel
	}
	return l.appSpec.GetWorker(), l.Ask.Label
}

func (l *launch) run(ctx context.Context) *wire.Exit {
	process, err := l.prepare(ctx)
	switch {
	case ctx.Err() != nil:
		return &wire.Exit{Status: wire.ExitAborted, Diagnostics: "it was stopped before it started"}
	case errors.Is(err, syscall.ENOSPC):
		// If the disk is now too full for the node to be used, the job should not pay.
		if !l.node.updateHealth() {
			return &wire.Exit{Status: wire.ExitDiskFailed, Diagnostics: wire.Text(err.Error(), 1024)}
		}
		fallthrough
	case err != nil:
		return &wire.Exit{Status: wire.ExitNotStarted, Diagnostics: wire.Text("preparing its folder: "+err.Error(), 1024)}
	}
	ended := l.node.keepers.Run(ctx, process)
	exit := &wire.Exit{Status: int32(ended.Status), Diagnostics: wire.Text(ended.Diagnostics, 1024)}
	// It may have met a full disk, which the next container should then not get.
	if (exit.Status == wire.ExitExcessLogs || exit.Status == 1) && !l.node.updateHealth() && (exit.Status != 1 || l.Ask == nil) {
		exit.Status = wire.ExitDiskFailed
	}
	if exit.Status != 0 {
		exit.StderrTail = wire.Text(tail(process.Stderr), 2*tailSize)
		if closed := closedParent(l.node.path()); closed != "" && process.UID != os.Geteuid() {
			exit.StderrTail += wire.Text(fmt.Sprintf("\n($HOME and $PWD lie under %s, which other users cannot pass through; move the node's data folder)", closed), 1024)
		}
	}
	return exit
}

func (l *launch) prepare(ctx context.Context) (*keeper.Process, error) {
	if err := proto.Unmarshal(l.app.Spec, &l.appSpec); err != nil {
		return nil, err
	}
	spec, label := l.spec()
	if app, _, _ := ids.ParseContainer(l.Id); app != l.app.Id || !wire.IsWord(label) || len(spec.GetCommand()) == 0 {
		return nil, errors.New("the container is malformed")
	}
	user, err := l.tenant.prepare()
	if err != nil {
		return nil, err
	}
	// The folder is the node manager's until it is filled, so the user's other
	// containers cannot put links in the way.
	dir, logs := l.dir(), l.node.path("logs", l.app.Id, l.Id+"."+label)
	if err := errors.Join(os.Mkdir(dir, 0o700), os.Mkdir(logs, 0o700)); err != nil {
		return nil, err
	}
	for _, d := range l.node.localDisks(l.app.Id, user) {
		if local := d.path("apps", l.app.Id, l.Id); user.mkdir(local) == nil {
			l.localDirs = append(l.localDirs, local)
		}
	}
	for _, file := range l.appSpec.Files {
		if file.MasterOnly && l.Ask != nil {
			continue
		}
		if err := l.node.cache.provide(ctx, l.app.User, file, dir, user); err != nil {
			return nil, fmt.Errorf("the file %s: %w", file.Name, err)
		}
	}
	if err := errors.Join(l.writeInfo(user), l.writeSecrets(ctx, user), l.writeClient(user)); err != nil {
		return nil, err
	}
	return &keeper.Process{
		Limits: l.node.limitsOf(l.Size), Cgroups: l.node.cgroups.Tree, Name: l.Id,
		Abrupt: l.appSpec.IsDriver(), // which takes SIGTERM for its user's wish to kill its job
		Dir:    dir, Args: spec.Command, Env: l.environment(spec), Marker: "CONTAINER_ID=" + l.Id, UID: user.uid, GID: user.gid,
		Stdout: filepath.Join(logs, "stdout"), Stderr: filepath.Join(logs, "stderr"), MaxLogBytes: conf.ContainerLogSize.Get(l.node.Settings) << 20,
	}, user.give(dir)
}

func (l *launch) writeInfo(user account) error {
	info, err := proto.Marshal(&wire.ContainerInfo{
		Application: l.app.Id, Attempt: l.app.Attempt, Container: l.Id, Token: l.app.Token,
		Authority: l.node.Bundle.Current().PEM, ResourceManagers: l.managers, NodeAddress: l.node.Address, Size: l.Size, LocalDirs: l.localDirs,
	})
	if err != nil {
		return err
	}
	return user.writeFile(filepath.Join(l.dir(), wire.InfoFile), info)
}

// writeClient gives a driver a client's folder, whose token reaches only what the driver submits.
func (l *launch) writeClient(user account) error {
	if !l.appSpec.IsDriver() {
		return nil
	}
	dir := filepath.Join(l.dir(), wire.ClientDir)
	return errors.Join(user.mkdir(dir),
		user.writeFile(filepath.Join(dir, creds.AuthorityFile), l.node.Bundle.Current().PEM), user.writeFile(filepath.Join(dir, creds.TokenFile), []byte(l.app.Token)),
		user.writeFile(filepath.Join(dir, "yarn-site.xml"), conf.ClientSite(l.managers)))
}

func (l *launch) writeSecrets(ctx context.Context, user account) error {
	if !l.app.HasSecrets {
		return nil
	}
	secrets, err := rpc.Unary(ctx, l.node.cluster, rpc.Forever, wire.NewNodeServiceClient, wire.NodeServiceClient.GetSecrets, &wire.ApplicationRef{Id: l.app.Id})
	dir := filepath.Join(l.dir(), wire.SecretsDir)
	if err == nil {
		err = user.mkdir(dir)
	}
	for name, value := range secrets.GetValues() {
		if err == nil && wire.IsWord(name) {
			err = user.writeFile(filepath.Join(dir, name), value)
		}
	}
	return err
}

// environment has nothing of the node manager's but what is listed for that.
func (l *launch) environment(spec *wire.Launch) (env []string) {
	variables := map[string]string{"PATH": "/usr/local/bin:/usr/bin:/bin"}
	for _, name := range conf.NodeEnv.Get(l.node.Settings) {
		if value, ok := os.LookupEnv(name); ok {
			variables[name] = value
		}
	}
	maps.Copy(variables, spec.Env)
	if l.Ask != nil {
		for _, variable := range l.app.WorkerEnv {
			name, value, _ := strings.Cut(variable, "=")
			variables[name] = value
		}
		maps.Copy(variables, l.Ask.Env)
		variables[wire.AskVariable] = strconv.FormatInt(l.Ask.Id, 10)
	}
	if l.appSpec.IsDriver() {
		variables[wire.DriverVariable], variables[conf.DirVariable] = l.app.Id, wire.ClientDir
	}
	host, port, _ := net.SplitHostPort(l.node.Address)
	marker, id, _ := strings.Cut(l.node.marker(), "=")
	maps.Copy(variables, map[string]string{
		"CONTAINER_ID": l.Id, "NM_HOST": host, "NM_PORT": port, "USER": l.app.User, "LOGNAME": l.app.User, "HOME": l.dir(), "PWD": l.dir(), marker: id,
		"LOCAL_DIRS": cmp.Or(strings.Join(l.localDirs, ","), l.dir()),
	})
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

// tail returns the last whole lines of a log.
func tail(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	text := make([]byte, min(info.Size(), tailSize))
	n, _ := file.ReadAt(text, info.Size()-int64(len(text)))
	if _, rest, ok := strings.Cut(string(text[:n]), "\n"); ok && rest != "" && info.Size() > tailSize {
		return rest
	}
	return string(text[:n])
}
