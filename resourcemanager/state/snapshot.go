package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Marshal returns the whole state. Equal states give equal bytes.
func (s *State) Marshal() ([]byte, error) {
	var data bytes.Buffer
	err := s.Freeze().Write(&data)
	return data.Bytes(), err
}

// A Frozen is a state that can be marshalled while later entries are applied.
type Frozen struct {
	snapshot     *Snapshot // without what follows
	applications []*wire.Application
	containers   []frozenContainer
}

// A frozenContainer has the fields that can still change.
type frozenContainer struct {
	*wire.Container
	stop, preempted bool
	exit            *wire.Exit
}

// Freeze copies only what can change, since nothing is scheduled meanwhile.
func (s *State) Freeze() *Frozen {
	f := &Frozen{containers: make([]frozenContainer, 0, len(s.Containers)), snapshot: &Snapshot{
		Version: Version, Origin: s.Origin, Cluster: s.Cluster, Membership: s.Membership, Index: s.Index, Reserved: s.reserved, Forgotten: s.forgotten,
		Tokens: byID(s.Tokens), Accounts: slices.Clone(s.accounts.users), Policy: s.Policy, Audit: s.Audit,
	}}
	for _, c := range s.Containers {
		f.containers = append(f.containers, frozenContainer{c, c.Stop, c.Preempted, c.Exit})
	}
	for _, app := range slices.Concat(s.finished, byID(s.Active)) {
		f.applications = append(f.applications, app.freeze())
	}
	for _, node := range slices.Concat(s.departed, slices.DeleteFunc(byID(s.Nodes), func(n *Node) bool { return !n.Active() })) {
		f.snapshot.Nodes = append(f.snapshot.Nodes, node.Node)
	}
	return f
}

// freeze shares the spec, and the lists that only grow.
func (a *App) freeze() *wire.Application {
	record := new(wire.Application)
	a.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		record.ProtoReflect().Set(field, value)
		return true
	})
	if record.Heirs, record.Attempts = maps.Clone(a.Heirs), slices.Clone(a.Attempts); a.Master != nil {
		record.Attempts[len(a.Attempts)-1] = proto.CloneOf(a.Attempts[len(a.Attempts)-1])
	}
	return record
}

// piece is how many applications, or containers, Write marshals at once.
const piece = 256

// Write writes the state as it was when it was frozen. Messages that follow each
// other are read as one, so it goes in pieces, and is never in memory twice.
func (f *Frozen) Write(w io.Writer) (err error) {
	var data []byte
	write := func(part *Snapshot) {
		if err == nil {
			data, err = proto.MarshalOptions{Deterministic: true}.MarshalAppend(data[:0], part)
		}
		if err == nil {
			_, err = w.Write(data)
		}
	}
	write(f.snapshot)
	for applications := range slices.Chunk(f.applications, piece) {
		write(&Snapshot{Applications: applications})
	}
	slices.SortFunc(f.containers, func(a, b frozenContainer) int { return byContainerID(a.Container, b.Container) })
	part, records := new(Snapshot), make([]wire.Container, piece)
	for containers := range slices.Chunk(f.containers, piece) {
		part.Containers = part.Containers[:0]
		for i, c := range containers {
			records[i] = wire.Container{
				Id: c.Id, Application: c.Application, Node: c.Node, Ask: c.Ask, Size: c.Size, Started: c.Started, Stop: c.stop, Preempted: c.preempted, Exit: c.exit,
			}
			part.Containers = append(part.Containers, &records[i])
		}
		write(part)
	}
	return err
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
	if s.Policy = snapshot.Policy; s.Policy != nil {
		if s.Policy.Root == nil {
			return nil, errors.New("the snapshot is damaged: it has no root queue")
		}
		s.Queues = NewTree(s.Policy)
	}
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
			if s.Nodes[id] != nil && !app.Over() {
				s.Nodes[id].admit(app)
			}
		}
	}
	for _, c := range snapshot.Containers {
		if s.Apps[c.Application] == nil || c.Exit == nil && s.Nodes[c.Node] == nil {
			return nil, fmt.Errorf("the snapshot is damaged: the container %q lacks its application or node", c.Id)
		}
		if c.Ask == nil && s.Apps[c.Application].Attempt() == 0 {
			return nil, fmt.Errorf("the snapshot is damaged: the master %q lacks its attempt", c.Id)
		}
		s.addContainer(c, s.Apps[c.Application], s.Nodes[c.Node])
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
