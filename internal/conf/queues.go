package conf

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
)

// QueuePrefix starts every key of capacity-scheduler.xml.
const QueuePrefix = "yarn.scheduler.capacity."

// The scheduler's settings that are not in that file.
var (
	queuesFile = declare("bobbin.scheduler.file", word, "",
		"The file that describes the queues. By default, capacity-scheduler.xml in a resource manager's config folder, if it is there.")
	Preemption = declare("yarn.resourcemanager.scheduler.monitor.enable", boolean, "true",
		"Whether containers are ended to give a queue its guarantee back.")
	PreemptionGrace = declare("yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill", integer[int64](0, 1<<32), "2000",
		"The milliseconds that a container has to finish its task before it is preempted.")
	LocalityWait = declare("bobbin.scheduler.locality-wait-ms", integer[int64](0, 60_000), "500",
		"How long a request passes up other nodes for the hosts that it prefers.")
	MaxPriority = declare("yarn.cluster.max-application-priority", integer(0, 1<<31-1), "1000",
		"The highest priority that an application can have.")
)

// ReadQueues returns every property of a capacity-scheduler.xml, with its variables expanded.
func ReadQueues(path string) (map[string]string, error) {
	file := new(Settings)
	// XML formatters empty the space that means nobody, and to drop that list would open its queue to everyone.
	if err := (&loader{settings: file, blank: ".acl_submit_applications"}).file(path); err != nil {
		return nil, err
	}
	return file.properties("")
}

// Queues returns a resource manager's own description of the queues: the keys
// among its settings, and over them its file's. It is empty if there is neither.
func (s *Settings) Queues() (map[string]string, error) {
	properties, err := s.properties(QueuePrefix)
	if err != nil {
		return nil, err
	}
	named := queuesFile.Get(s)
	file, err := ReadQueues(cmp.Or(named, filepath.Join(CredentialsDir.Get(s), "capacity-scheduler.xml")))
	if missing, ok := errors.AsType[*fs.PathError](err); ok && named == "" && errors.Is(err, fs.ErrNotExist) && filepath.Base(missing.Path) == "capacity-scheduler.xml" {
		return properties, nil
	}
	maps.Copy(properties, file)
	return properties, err
}

func (s *Settings) properties(prefix string) (map[string]string, error) {
	properties := map[string]string{}
	for key := range s.entries {
		if strings.HasPrefix(key, prefix) {
			value, _, err := s.lookup(key)
			if err != nil {
				return nil, s.Invalid(key, err)
			}
			properties[key] = value
		}
	}
	return properties, nil
}
