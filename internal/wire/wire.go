// Package wire is the protocol of a cluster, generated from proto/, with the
// rules that both ends of it share.
//
// A job that was built long ago must talk to today's daemons, so fields are only
// ever added, and their numbers are never reused.
package wire

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"connectrpc.com/connect"
)

// Platform is this program's OS/ARCH.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// Limits of the protocol.
const (
	// MaxMessage is the most bytes in a request. Content goes in chunks.
	MaxMessage = 4 << 20
	ChunkSize  = 256 << 10
	// MaxItem is the most bytes in an executable or other file.
	MaxItem = 4 << 30
	// MaxReport is the most bytes in a master's last report.
	MaxReport = 64 << 20
	// MaxSecrets is the most bytes in an application's secrets together.
	MaxSecrets = 1 << 20
	// MaxDiagnostics bytes of a cause are kept.
	MaxDiagnostics = 16 << 10
	// MaxAsks is how many containers a master may have or want at once.
	MaxAsks = 20_000
	// MaxProbeSeconds is the longest profile.
	MaxProbeSeconds = 300
	// MaxAvoid is how many nodes it may wish to avoid.
	MaxAvoid = 100
	// MaxHosts is how many hosts an ask may prefer.
	MaxHosts = 16
)

// The names that a node manager uses in a container's folder.
const (
	InfoFile   = ".container"
	SecretsDir = ".secrets"
	// SharedDir is common to an application's containers on one node, and
	// outlives them. Its files are what the shuffle service serves.
	SharedDir = "../shared"
	// ManagersFile lists where the resource managers are now, one to a line.
	ManagersFile = "../../managers"
	// ClientDir is a driver's client folder, with a token that acts for it.
	ClientDir = ".client"
	// Accounts is how many account numbers there are for users.
	Accounts = 1_000_000
	// DriverVariable holds the ID of a driver's application, in its environment.
	DriverVariable = "BOBBIN_DRIVER"
	// AskVariable holds the ID of the ask that a container was granted for.
	AskVariable = "BOBBIN_ASK"
)

// CodeOver answers a call about an application that has ended, or a node that has left.
const CodeOver = connect.CodeAborted

// ArchiveFormats are the suffixes of the archives that nodes unpack.
var ArchiveFormats = []string{".tar.gz", ".tgz", ".tar", ".zip", ".jar"}

// ArchiveFormat returns the one of those that a name ends in, or "".
func ArchiveFormat(name string) string {
	for _, suffix := range ArchiveFormats {
		if strings.HasSuffix(strings.ToLower(name), suffix) {
			return suffix
		}
	}
	return ""
}

// The types of application that Bobbin makes.
const (
	TypeMapReduce = "MAPREDUCE"
	TypeCommand   = "COMMAND"
	TypeDriver    = "DRIVER"
)

// The files of a MapReduce job: its program, its JobSpec and its JobSplits.
const (
	ExecutableFile = "job"
	SpecFile       = "job.spec"
	SplitsFile     = "job.splits"
)

// RoleArgument is the first argument of a program that has been started in
// a container, to play the part that the next argument names.
const RoleArgument = "-bobbin-task"

// The bobbin executable, under this name, plays this part as the master of a command.
const (
	CommandMasterFile = ".bobbin"
	CommandRole       = "command"
)

// MaxCopies is the most copies of a command.
const MaxCopies = 1_000_000

// CommandMaster returns the master that runs copies of a command.
func CommandMaster(copies, retries int) *Launch {
	return &Launch{
		Command: []string{"./" + CommandMasterFile, RoleArgument, CommandRole, strconv.Itoa(copies), strconv.Itoa(retries)},
		Size:    &Size{MemoryMb: 64},
	}
}

// IsDriver reports whether the application is one container, which submits others.
func (s *ApplicationSpec) IsDriver() bool { return s.GetWorker() == nil }

// Advance records in a LogsRequest's offsets that the chunk has been had.
func (c *LogChunk) Advance(offsets map[string]int64) {
	if c.GetMissing() == "" {
		offsets[c.GetContainer()+"/"+c.GetFile()] = c.GetOffset() + int64(len(c.GetData()))
	}
}

// YARN's statuses for a container that did not simply exit.
const (
	ExitAborted    = -100
	ExitDiskFailed = -101
	ExitPreempted  = -102
	ExitExcessRSS  = -104
	ExitExcessLogs = -109
	ExitNotStarted = -1000
)

// ExitKilled is the status of a process that SIGKILL ended.
const ExitKilled = 137

// Blames reports whether the exit was the container's own fault, and not the cluster's.
func (e *Exit) Blames() bool {
	return e.GetStatus() != ExitAborted && e.GetStatus() != ExitDiskFailed && e.GetStatus() != ExitPreempted
}

// Cause says how a container ended.
func (e *Exit) Cause() string {
	if e.GetDiagnostics() != "" {
		return e.GetDiagnostics()
	}
	return fmt.Sprintf("it exited with code %d", e.GetStatus())
}

// WithTail adds the end of a process's standard error to a message about it.
func WithTail(message, tail string) string {
	if tail = strings.TrimSpace(tail); tail == "" {
		return message
	}
	return message + "\nThe end of its standard error:\n\t" + strings.ReplaceAll(tail, "\n", "\n\t")
}

// Text makes any bytes fit for a string field: UTF-8, of at most limit bytes.
func Text(s string, limit int) string {
	if s = strings.ToValidUTF8(s, "\ufffd"); len(s) > limit {
		return strings.ToValidUTF8(s[:limit-3], "") + "..."
	}
	return s
}

// Active reports whether the node is part of the cluster now, even if it is unhealthy or draining.
func (n *Node) Active() bool {
	return n.State != NodeState_NODE_STATE_LOST && n.State != NodeState_NODE_STATE_SHUTDOWN
}

// Queue is the name of the one queue that a cluster starts with. To ask for it is to leave the choice to the cluster.
const Queue = "default"

// Over reports whether the application has ended.
func (a *Application) Over() bool { return a.GetFinalStatus() != FinalStatus_FINAL_STATUS_UNDEFINED }

// Name returns YARN's name for the state.
func (s ApplicationState) Name() string { return strings.TrimPrefix(s.String(), "APPLICATION_STATE_") }

// Name returns YARN's name for the status.
func (s FinalStatus) Name() string { return strings.TrimPrefix(s.String(), "FINAL_STATUS_") }

// Name returns YARN's name for the state.
func (s NodeState) Name() string { return strings.TrimPrefix(s.String(), "NODE_STATE_") }

var (
	digest = regexp.MustCompile(`^[0-9a-f]{64}$`)
	word   = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*$`)
)

// IsDigest reports whether s is a SHA-256 in hex.
func IsDigest(s string) bool { return digest.MatchString(s) }

// IsWord reports whether s may name a user, a group, a secret or a container's
// logs. Such a name is safe as part of a path.
func IsWord(s string) bool { return len(s) <= 64 && word.MatchString(s) }

// CheckFileName returns an error unless name can only mean a new entry of a container's folder.
func CheckFileName(name string) error {
	switch {
	case name == "." || !filepath.IsLocal(name) || strings.ContainsAny(name, "/\\\x00") || len(name) > 255:
		return fmt.Errorf("the file name %q would lie outside the container's folder, or is not one plain name", name)
	case name == InfoFile || name == SecretsDir || name == ClientDir:
		return errors.New("the file name " + name + " is the node manager's")
	}
	return nil
}
