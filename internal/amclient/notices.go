package amclient

import (
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Notices collects a master's warnings for the user. It is safe for concurrent use.
type Notices struct {
	mu     sync.Mutex // guards what follows
	topics map[string]bool
	kinds  map[string]int
	list   []string
}

const maxNotices, maxOfKind = 50, 10

// Add adds a message, unless there has been one on its topic, or too many.
// Topics that start alike, up to a ": ", are of a kind, which has a lower limit.
func (n *Notices) Add(topic, message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	kind, _, _ := strings.Cut(topic, ": ")
	if n.topics[topic] || n.kinds[kind] == maxOfKind || len(n.list) > maxNotices {
		return
	}
	if n.topics == nil {
		n.topics, n.kinds = map[string]bool{}, map[string]int{}
	}
	n.kinds[kind]++
	if len(n.list) == maxNotices {
		message = "There are more warnings, which are not shown"
	}
	n.topics[topic], n.list = true, append(n.list, wire.Text(message, 1024))
}

// List returns the messages so far.
func (n *Notices) List() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clip(n.list)
}
