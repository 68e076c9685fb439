package amclient

import (
	"slices"
	"sync"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Notices collects a master's warnings for the user. It is safe for concurrent use.
type Notices struct {
	mu     sync.Mutex // guards what follows
	topics map[string]bool
	list   []string
}

const maxNotices = 50

// Add adds a message, unless there has been one on its topic, or too many.
func (n *Notices) Add(topic, message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.topics[topic] || len(n.list) > maxNotices {
		return
	}
	if n.topics == nil {
		n.topics = map[string]bool{}
	}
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
