package conf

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
		"How many entries of Raft's log pass between snapshots, and how many are kept behind one. Fewer do if they are large, and more pass if thousands of containers run.")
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

// The settings of a node's limits and disks.
var (
	KernelMemory = declare("yarn.nodemanager.resource.memory.enabled", boolean, "true",
		"Whether the kernel limits containers' memory, where the node manager may make cgroups. Otherwise it is polled.")
	KernelCPU = declare("yarn.nodemanager.resource.cpu.enabled", boolean, "true",
		"Whether the kernel divides busy cores among containers by their vcores, where the node manager may make cgroups.")
	StrictCPU = declare("yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage", boolean, "false",
		"Whether the kernel also keeps a container from using idle cores beyond its vcores.")
	LocalDirs = declare("yarn.nodemanager.local-dirs", list, "",
		"Folders, one on each disk, that take spills and map output in turn. By default, the data folder.")
	MinHealthyDisks = declare("yarn.nodemanager.disk-health-checker.min-healthy-disks", fraction, "0.25",
		"A node with a smaller part of those folders in health, or with none, takes no new containers.")
)

// AuditSize bounds a resource manager's audit log.
var AuditSize = declare("bobbin.resourcemanager.audit.size-mb", integer[int64](1, 1<<20), "64",
	"The MiB that the audit log may take on each resource manager. When it is full, the older half goes.")
