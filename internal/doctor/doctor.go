// Package doctor checks a cluster from where its user stands, and says what to do.
//
// It is needed most when nothing works, so it goes outward, from the settings to
// the credentials, each resource manager, the leader, and at last what the daemons
// see of each other. What it cannot check yet it leaves, having said why.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
)

// A Level says how bad a finding is.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Skipped Level = "skipped"
	Warning Level = "warning"
	Error   Level = "error"
)

// A Finding is the result of a check.
type Finding struct {
	// Check is settings, credentials, cluster, network, clocks, versions or storage.
	Check string `json:"check"`
	Level Level  `json:"level"`
	What  string `json:"finding"`
	// Advice is empty only if all is well.
	Advice string `json:"advice,omitempty"`
}

var checks = []string{"settings", "credentials", "cluster", "network", "clocks", "versions", "storage"}

const (
	// soon is when an expiry is worth a warning.
	soon = 30 * 24 * time.Hour
	// maxSkew is how far clocks may differ.
	maxSkew = 5 * time.Second
	// maxNamed bounds the daemons that one finding names.
	maxNamed = 10

	renewAdvice = `Run "bobbin renew" on the folder that "bobbin init" made, and hand out the bundles as it says.`
	clockAdvice = "Run a time service, such as chrony, on each machine. Certificates, tokens and the times in reports depend on it."
)

// An exam gathers findings.
type exam struct {
	settings *conf.Settings
	findings []Finding
}

func (e *exam) add(check string, level Level, advice, format string, args ...any) {
	e.findings = append(e.findings, Finding{check, level, strings.ReplaceAll(fmt.Sprintf(format, args...), "\n\t", " "), advice})
}

func (e *exam) ok(check, format string, args ...any) { e.add(check, OK, "", format, args...) }

// MaxPaths is how many folders Run takes.
const MaxPaths = daemon.MaxMarkers

// Run checks the machine, the cluster, and folders that jobs will use. Unread is why there are no settings, if so.
func Run(ctx context.Context, settings *conf.Settings, unread error, paths []string) []Finding {
	e := &exam{settings: settings}
	if !e.checkSettings(unread) {
		return e.findings
	}
	markers, remove := e.checkStorage(paths)
	defer remove()
	switch creds.RoleOf(conf.CredentialsDir.Get(settings)) {
	case creds.ResourceManager:
		e.checkHost(ctx, daemon.ResourceManager)
	case creds.NodeManager:
		e.checkHost(ctx, daemon.NodeManager)
	default:
		e.checkClient(ctx, markers)
	}
	slices.SortStableFunc(e.findings, func(a, b Finding) int { return slices.Index(checks, a.Check) - slices.Index(checks, b.Check) })
	return e.findings
}

// checkSettings reports whether they can be used.
func (e *exam) checkSettings(unread error) bool {
	if unread != nil {
		e.add("settings", Error, "Mend that file, or pass -config with a folder that you may read. Nothing else can be checked until then.", "%v", unread)
		return false
	}
	for _, warning := range e.settings.Review() {
		e.add("settings", Warning, "Correct it, or take it out.", "%s", warning)
	}
	if err := e.settings.Check(); err != nil {
		for line := range strings.Lines(err.Error()) {
			e.add("settings", Error, "Correct it where it is set. Nothing else can be checked until then.", "%s", strings.TrimSpace(line))
		}
		return false
	}
	if dir := conf.CredentialsDir.Get(e.settings); dir != "" {
		e.ok("settings", "those in %s are valid", dir)
	} else {
		e.ok("settings", "there is no config folder, so the defaults hold")
	}
	return true
}

// checkExpiry reports whether a credential is still valid.
func (e *exam) checkExpiry(what string, expires time.Time, advice string) bool {
	left, when := time.Until(expires), expires.UTC().Format("2006-01-02 15:04 UTC")
	switch {
	case left <= 0:
		e.add("credentials", Error, advice, "%s expired at %s", what, when)
	case left < soon:
		e.add("credentials", Warning, advice, "%s expires soon, at %s", what, when)
	default:
		e.ok("credentials", "%s lasts until %s", what, when)
	}
	return left > 0
}

// some lists names, or the first few.
func some(names []string) string {
	names = slices.Sorted(slices.Values(names))
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

func offset(skew time.Duration) string {
	if skew < 0 {
		return (-skew).Round(time.Second).String() + " behind"
	}
	return skew.Round(time.Second).String() + " ahead"
}
