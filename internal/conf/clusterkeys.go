package conf

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// DefaultPort is where resource managers take calls.
const DefaultPort = 8032

// The settings of a job on a cluster, and of its client.
var (
	ResourceManagers = declare("yarn.resourcemanager.address", addresses(DefaultPort), "",
		"The resource managers, any of which will do. With none, a client uses the cluster that `bobbin cluster start` makes.")
	CredentialsDir = declare("bobbin.credentials.dir", word, "",
		"The folder that holds a bundle's keys and token. Loading site files sets it to their folder.")
	Queue = declare("mapreduce.job.queuename", word, "default",
		"The job's queue, by its name or its whole path. With default, a mapping may choose another.", "mapred.job.queue.name")
	JobKey = declare("mapreduce.job.key", word, "",
		"While a job of yours with this key runs or has succeeded, submitting attaches to it. `-key` sets it.")
	JobTags = declare("mapreduce.job.tags", list, "",
		"Up to ten tags, by which the REST API can find the job.")
	JobExecutable = declare("mapreduce.job.jar", word, "",
		"The build of the job that nodes run, if not the driver's own executable.", "mapred.jar")
	MapMemory = declare("mapreduce.map.memory.mb", orUnset(integer[int64](64, 1<<30)), "1024",
		"A worker's memory in MiB. Workers run both phases, so they get the larger of this and the next.", "mapred.job.map.memory.mb")
	ReduceMemory = declare("mapreduce.reduce.memory.mb", orUnset(integer[int64](64, 1<<30)), "${mapreduce.map.memory.mb}",
		"See `mapreduce.map.memory.mb`.", "mapred.job.reduce.memory.mb")
	MapCores = declare("mapreduce.map.cpu.vcores", integer[int64](1, 4096), "1",
		"A worker's vcores: the larger of this and the next. A map task uses one.")
	ReduceCores = declare("mapreduce.reduce.cpu.vcores", integer[int64](1, 4096), "1",
		"The cores that one reduce task may use.")
	MapAttempts = declare("mapreduce.map.maxattempts", integer(1, 100), "4",
		"How many times a map task may fail on a cluster.", "mapred.map.max.attempts")
	ReduceAttempts = declare("mapreduce.reduce.maxattempts", integer(1, 100), "4",
		"How many times a reduce task may fail on a cluster.", "mapred.reduce.max.attempts")
	MapLimit = declare("mapreduce.job.running.map.limit", integer(0, 1<<30), "0",
		"The most map tasks that run at once on a cluster, or 0 for no limit.")
	ReduceLimit = declare("mapreduce.job.running.reduce.limit", integer(0, 1<<30), "0",
		"The most reduce tasks that run at once on a cluster, or 0 for no limit.")
	MaxTaskMemory = declare("mapreduce.task.memory.max.mb", orAuto(integer[int64](64, 1<<30)), "auto",
		"The most MiB that a task which outgrows its memory is retried with, and never over half of a node. auto is eight times what it had.")
	TaskTimeout = declare("mapreduce.task.timeout", integer[int64](0, 1<<40), "600000",
		"The milliseconds after which a task on a cluster, or a local Streaming task, fails if it has shown no sign of life, or 0 for never.", "mapred.task.timeout")
	SpeculateMaps = declare("mapreduce.map.speculative", boolean, "true",
		"Whether a map task that is far slower than the others gets a second copy.", "mapred.map.tasks.speculative.execution")
	SpeculateReduces = declare("mapreduce.reduce.speculative", boolean, "true",
		"The same for a reduce task.", "mapred.reduce.tasks.speculative.execution")
	NodeFailures = declare("mapreduce.job.maxtaskfailures.per.tracker", integer(1, 1<<30), "3",
		"After so many failures in a row on a node, a job keeps off it, if its tasks succeed on another.", "mapred.max.tracker.failures")
	MasterMemory = declare("yarn.app.mapreduce.am.resource.mb", orAuto(integer[int64](64, 1<<30)), "auto",
		"An application master's memory in MiB. auto is 128, and 4 more for each 1,000 tasks.")
	MasterAttempts = declare("mapreduce.am.max-attempts", integer(1, 100), "2",
		"How many times an application master may fail.")
)

// The settings of daemons.
var (
	Join = declare("bobbin.gossip.join", addresses(8031), "",
		"The gossip addresses that a daemon joins by. One live member is enough.")
	Advertise = declare("bobbin.advertise.host", word, "",
		"The name or address at which others reach a daemon. By default, its address on the route to the members that it joins by.")
	DataDir = declare("bobbin.data.dir", word, "",
		"Where a daemon keeps its data. By default, /var/lib/bobbin/ROLE for root and the user's state folder for others.")
	WebCertificate = declare("bobbin.web.certificate", word, "",
		"A PEM file with the certificate chain and key for the web port, in place of the bundle's.")

	Members = declare("bobbin.resourcemanager.members", oneOf("1", "3", "5"), "1",
		"How many resource managers the cluster has.")
	ManagerListen = declare("bobbin.resourcemanager.listen", listenAddress, "0.0.0.0:8032",
		"Where a resource manager takes calls and Raft's traffic.")
	ManagerGossipPort = declare("bobbin.resourcemanager.gossip.port", integer(0, 65535), "8031",
		"A resource manager's TCP and UDP port for gossip.")
	ManagerWeb = declare("yarn.resourcemanager.webapp.address", listenAddress, "0.0.0.0:8088",
		"A resource manager's web port: HTTP on loopback, and HTTPS anywhere else.")
	SnapshotEvery = declare("bobbin.resourcemanager.snapshot.entries", integer[int64](1, 1<<30), "8192",
		"How many entries of Raft's log pass between snapshots, and how many are kept behind one. Fewer do if they are large.")
	History = declare("yarn.resourcemanager.max-completed-applications", integer(1, 1_000_000), "1000",
		"How many finished applications are kept, with their reports, counters and settings.")

	NodeListen = declare("yarn.nodemanager.address", listenAddress, "0.0.0.0:8041",
		"Where a node manager serves map output and logs.")
	NodeGossipPort = declare("bobbin.nodemanager.gossip.port", integer(0, 65535), "8040",
		"A node manager's TCP and UDP port for gossip.")
	NodeWeb = declare("yarn.nodemanager.webapp.address", listenAddress, "0.0.0.0:8042",
		"A node manager's web port: HTTP on loopback, and HTTPS anywhere else.")
	NodeMemory = declare("yarn.nodemanager.resource.memory-mb", orUnset(integer[int64](64, 1<<30)), "-1",
		"The memory in MiB that a node offers. -1 is four fifths of what the machine or cgroup allows.")
	NodeCores = declare("yarn.nodemanager.resource.cpu-vcores", orUnset(integer[int64](1, 1<<16)), "-1",
		"The vcores that a node offers. -1 is the cores that the machine or cgroup allows.")
	NodeEnv = declare("yarn.nodemanager.env-whitelist", list, "PATH,LANG,TZ",
		"The only variables that containers inherit from their node manager.")
	CheckMemory = declare("yarn.nodemanager.pmem-check-enabled", boolean, "true",
		"Whether a container whose processes hold more memory than it was granted is killed. Only Linux can.")
	DrainTime = declare("bobbin.nodemanager.drain.seconds", integer[int64](0, 1<<20), "25",
		"How long a node that gets SIGTERM may take to finish tasks and hand on its map output.")
	FailedRetention = declare("bobbin.nodemanager.failed-output.retain-seconds", integer[int64](0, 1<<32), "3600",
		"How long a node keeps the map output of a job whose reducer failed, for `bobbin job -replay`. A short disk clears it sooner.")
	MinFreeDisk = declare("yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb", integer[int64](0, 1<<40), "512",
		"A local dir with fewer MiB free is not used, and a node with fewer in its data folder takes no new containers.")
	CacheSize = declare("yarn.nodemanager.localizer.cache.target-size-mb", integer[int64](0, 1<<40), "10240",
		"The MiB of jobs' files that a node caches. None is kept unused for over a week.")
	LogRetention = declare("yarn.nodemanager.log.retain-seconds", integer[int64](0, 1<<32), "259200",
		"How long a node keeps a finished application's logs.")
	LogsSize = declare("bobbin.nodemanager.logs.size-mb", integer[int64](0, 1<<40), "10240",
		"The MiB of finished applications' logs that a node keeps.")
	ContainerLogSize = declare("bobbin.nodemanager.container-log.size-mb", integer[int64](1, 1<<40), "1024",
		"A container whose stdout and stderr pass so many MiB is killed.")
	FirstUID = declare("bobbin.nodemanager.first-uid", integer[int64](1000, 2_100_000_000), "1900000000",
		"The first of the million OS user and group IDs for users who have no ordinary account on a node.")
	AdminsAsSelf = declare("bobbin.nodemanager.admins-as-self", boolean, "false",
		"Whether a node manager runs admins' jobs under its own OS user even if that is root. `bobbin cluster start` sets it.")
)

// orUnset allows -1, which Hadoop's files use for "work it out".
func orUnset(number kind[int64]) kind[int64] {
	return kind[int64]{number.accepts + ", or -1", func(s string) (int64, error) {
		if n, err := ParseInt(s); err == nil && n == Auto {
			return Auto, nil
		}
		return number.parse(s)
	}}
}

var listenAddress = kind[string]{"host:port", func(s string) (string, error) {
	s = strings.TrimSpace(s)
	_, port, err := net.SplitHostPort(s)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", errors.New("want host:port")
	}
	return s, nil
}}

// addresses is a list of hosts, each with a port or else the one given.
func addresses(port int) kind[[]string] {
	accepts := "a comma-separated list of host or host:port (" + strconv.Itoa(port) + " if left out)"
	return kind[[]string]{accepts, func(s string) ([]string, error) {
		items, _ := list.parse(s)
		for i, item := range items {
			if _, _, err := net.SplitHostPort(item); err != nil {
				items[i] = net.JoinHostPort(strings.Trim(item, "[]"), strconv.Itoa(port))
			}
			host, _, _ := net.SplitHostPort(items[i]) // a failure shows below
			_, notIP := netip.ParseAddr(host)
			badHost := strings.Contains(host, ":") && notIP != nil || strings.Contains(host, "/") || strings.ContainsFunc(host, unicode.IsSpace)
			if _, err := listenAddress.parse(items[i]); err != nil || badHost {
				return nil, errors.New("want " + accepts)
			}
		}
		return items, nil
	}}
}

// ClientSite returns the site file of a client of the resource managers.
func ClientSite(addresses []string) []byte {
	return SiteFile(Framework.Name, "yarn", ResourceManagers.Name, strings.Join(slices.Compact(slices.Sorted(slices.Values(addresses))), ","))
}
