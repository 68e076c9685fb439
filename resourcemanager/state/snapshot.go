package state

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
)

// Marshal returns the whole state. Equal states give equal bytes.
func (s *State) Marshal() ([]byte, error) {
	snapshot := &Snapshot{
		Version: Version, Cluster: s.Cluster, Index: s.Index, Reserved: s.reserved, Forgotten: s.forgotten,
		Containers: byID(s.Containers), Tokens: byID(s.Tokens), Accounts: make([]string, len(s.accounts)),
	}
	for _, app := range slices.Concat(s.finished, slices.DeleteFunc(byID(s.Apps), (*App).Over)) {
		snapshot.Applications = append(snapshot.Applications, app.Application)
	}
	for _, node := range slices.Concat(s.departed, slices.DeleteFunc(byID(s.Nodes), func(n *Node) bool { return !n.Active() })) {
		snapshot.Nodes = append(snapshot.Nodes, node.Node)
	}
	for user, n := range s.accounts {
		snapshot.Accounts[n] = user
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(snapshot)
}

func byID[V any](m map[string]V) (values []V) {
	for _, id := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[id])
	}
	return values
}

// Unmarshal returns the state that Marshal wrote.
func Unmarshal(data []byte) (*State, error) {
	snapshot := new(Snapshot)
	if err := proto.Unmarshal(data, snapshot); err != nil {
		return nil, fmt.Errorf("the snapshot is damaged: %w", err)
	}
	if err := CheckVersion(snapshot.Version); err != nil {
		return nil, err
	}
	s := New()
	s.Cluster, s.Index, s.reserved, s.forgotten = snapshot.Cluster, snapshot.Index, snapshot.Reserved, snapshot.Forgotten
	for _, record := range snapshot.Nodes {
		if node := s.addNode(record); !node.Active() {
			s.departed = append(s.departed, node)
		}
	}
	for _, record := range snapshot.Applications {
		app := s.addApp(record)
		if app.Over() {
			s.finished = append(s.finished, app)
		}
		for _, id := range app.Nodes {
			if app.nodes[id] = true; s.Nodes[id] != nil && !app.Over() {
				s.Nodes[id].Tenants[app.Id] = app
			}
		}
	}
	for _, c := range snapshot.Containers {
		s.addContainer(c)
	}
	for _, token := range snapshot.Tokens {
		s.Tokens[token.Id] = token
	}
	for n, user := range snapshot.Accounts {
		s.accounts[user] = int32(n)
	}
	return s, nil
}

// CheckVersion refuses an entry or snapshot of a format that this build does not know.
func CheckVersion(version uint32) error {
	if version != Version {
		return fmt.Errorf("the cluster's state is of version %d, and this build reads version %d; run a later build", version, Version)
	}
	return nil
}
