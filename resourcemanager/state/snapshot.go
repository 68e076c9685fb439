package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Marshal returns the whole state. Equal states give equal bytes.
func (s *State) Marshal() ([]byte, error) {
	snapshot := &Snapshot{
		Version: Version, Origin: s.Origin, Cluster: s.Cluster, Membership: s.Membership, Audit: s.Audit, Index: s.Index, Reserved: s.reserved, Forgotten: s.forgotten,
		Containers: byID(s.Containers), Tokens: byID(s.Tokens), Accounts: slices.Clone(s.accounts.users),
	}
	for _, app := range slices.Concat(s.finished, byID(s.Active)) {
		snapshot.Applications = append(snapshot.Applications, app.Application)
	}
	for _, node := range slices.Concat(s.departed, slices.DeleteFunc(byID(s.Nodes), func(n *Node) bool { return !n.Active() })) {
		snapshot.Nodes = append(snapshot.Nodes, node.Node)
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
	if err := checkVersion(snapshot.Version); err != nil {
		return nil, err
	}
	s := New()
	s.Audit = snapshot.Audit
	s.Cluster, s.Index, s.reserved, s.forgotten = snapshot.Cluster, snapshot.Index, snapshot.Reserved, snapshot.Forgotten
	s.Origin, s.Membership = snapshot.Origin, snapshot.Membership
	for _, record := range snapshot.Nodes {
		if s.Nodes[record.Id] != nil {
			return nil, fmt.Errorf("the snapshot is damaged: the node %q is repeated", record.Id)
		}
		if node := s.addNode(record); !node.Active() {
			s.departed = append(s.departed, node)
		}
	}
	for _, record := range snapshot.Applications {
		if record.Spec == nil || s.Apps[record.Id] != nil {
			return nil, fmt.Errorf("the snapshot is damaged: the application %q is incomplete or repeated", record.Id)
		}
		app := s.addApp(record)
		for _, id := range app.Nodes {
			if app.nodes[id] = true; s.Nodes[id] != nil && !app.Over() {
				s.Nodes[id].Tenants[app.Id] = app
			}
		}
	}
	for _, c := range snapshot.Containers {
		if s.Apps[c.Application] == nil || c.Exit == nil && s.Nodes[c.Node] == nil {
			return nil, fmt.Errorf("the snapshot is damaged: the container %q lacks its application or node", c.Id)
		}
		s.addContainer(c)
	}
	for _, token := range snapshot.Tokens {
		s.Tokens[token.Id] = token
	}
	for _, user := range snapshot.Accounts {
		if _, repeated := s.accounts.numbers[user]; repeated {
			return nil, fmt.Errorf("the snapshot is damaged: the user %q has two accounts", user)
		}
		s.accounts.numberOf(user)
	}
	return s, nil
}

// NewEpoch readies a state that is older than the cluster's last for use again.
// What its unfinished applications did afterwards is not known, so they fail and
// do not run twice. Content that is not held is forgotten.
func (s *State) NewEpoch(now int64, held func(Item) bool) {
	s.now, s.changes = max(now, s.Cluster+1), &Changes{Apps: map[string]bool{}, Nodes: map[string]bool{}}
	for _, app := range slices.Backward(byID(s.Active)) { // jobs before their drivers
		s.conclude(app, wire.ApplicationState_APPLICATION_STATE_FAILED, wire.FinalStatus_FINAL_STATUS_FAILED,
			"the cluster was restored to a time at which it had not ended; submit it again, unless its output exists and is newer than the job")
	}
	for _, node := range byID(s.Nodes) {
		if left := proto.CloneOf(node.Node); node.Active() {
			left.State = wire.NodeState_NODE_STATE_SHUTDOWN
			s.updateNode(left)
		}
	}
	for _, app := range s.Apps {
		if !held(Item{app.User, app.Report}) {
			app.Report = ""
		}
		for _, file := range app.Spec.Files {
			file.Keep = file.Keep && held(Item{app.User, file.Digest})
		}
	}
	s.Cluster = s.now
}

// Encode returns an entry as the log holds it: behind its CRC-32C, since the log's store has no checksums.
func (e *Entry) Encode() ([]byte, error) {
	data, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, 4), e)
	if err == nil {
		binary.LittleEndian.PutUint32(data, crc32.Checksum(data[4:], castagnoli))
	}
	return data, err
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// DecodeEntry undoes Encode.
func DecodeEntry(data []byte) (*Entry, error) {
	if len(data) < 4 || binary.LittleEndian.Uint32(data) != crc32.Checksum(data[4:], castagnoli) {
		return nil, errors.New("it fails its checksum")
	}
	entry := new(Entry)
	if err := proto.Unmarshal(data[4:], entry); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(entry.Commands, func(c *Command) bool { return c.Kind == nil }) {
		return nil, fmt.Errorf("it has a command that %w", ErrLater)
	}
	return entry, checkVersion(entry.Version)
}

// ErrLater is wrapped by the error for what is not damaged, and cannot be read.
var ErrLater = errors.New("this build does not know; run a later build")

func checkVersion(version uint32) error {
	if version != Version {
		return fmt.Errorf("the cluster's state is of version %d, which %w", version, ErrLater)
	}
	return nil
}
