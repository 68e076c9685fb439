//go:build (interop || faults) && linux

package test

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

var networks atomic.Int64

// A network is hosts in namespaces of the test's own, on a bridge in another. It needs root.
type network struct {
	t      *testing.T
	prefix string
}

func newNetwork(t *testing.T, hosts ...string) *network {
	n := &network{t, fmt.Sprintf("bobbin%d-%d-", os.Getpid(), networks.Add(1))}
	ip := func(format string, args ...any) {
		command(t, "/", "ip", strings.Fields(fmt.Sprintf(format, args...))...).exits(t, 0)
	}
	for i, host := range append([]string{"switch"}, hosts...) {
		name, bridge := n.prefix+host, n.prefix+"switch"
		ip("netns add %s", name)
		t.Cleanup(func() { ip("netns delete %s", name) })
		if i == 0 {
			ip("-n %s link add name bridge0 up type bridge", name)
			continue
		}
		ip("-n %s link add name port%d up master bridge0 type veth peer name eth0 netns %s", bridge, i, name)
		ip("-n %s address add 192.0.2.%d/24 dev eth0", name, i)
		ip("-n %s link set eth0 up", name)
		ip("-n %s link set lo up", name)
	}
	return n
}
