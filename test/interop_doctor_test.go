//go:build interop && linux

package test

import (
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestInteropDoctorFindsBlockedPathsAndMissingMounts(t *testing.T) {
	t.Parallel()
	n, dir := newNetwork(t, "rm", "node1", "node2"), openDir(t)
	testkit.Files{"shared/in": ""}.Write(t, dir)
	n.sh("rm", dir, "bobbin init keys -resourcemanagers 192.0.2.1").exits(t, 0)
	n.daemon("rm", dir, "bobbin resourcemanager -config keys/resourcemanager")
	n.daemon("node1", dir, "bobbin nodemanager -config keys/nodemanager").says(t, "Joined the cluster")
	// Each command on a host has its own mounts.
	n.daemon("node2", dir, `sh -c 'mount -t tmpfs none shared && exec "$@"' - bobbin nodemanager -config keys/nodemanager`).says(t, "Joined the cluster")
	doctor := func(args string) *process { return n.sh("rm", dir, "bobbin -config keys/client doctor "+args) }
	eventually(t, "gossip has settled", func() bool { return strings.Contains(doctor("").text(t), "6 paths between 3 daemons work") })

	n.sh("node1", dir, "ip rule add to 192.0.2.3 ipproto udp blackhole").exits(t, 0)
	n.sh("node2", dir, "ip rule add to 192.0.2.2 ipproto tcp dport 8041 prohibit").exits(t, 0)
	diagnose(t, doctor("-json shared"), 1).has("network", "error", "192.0.2.3:8040 cannot be reached by UDP from 192.0.2.2:8041:").
		has("network", "error", "192.0.2.2:8041 cannot be reached by TCP from 192.0.2.3:8041:").has("storage", "error", "not the same folder on 192.0.2.3:8041")
}
