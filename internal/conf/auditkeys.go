package conf

// AuditSize bounds a resource manager's audit log.
var AuditSize = declare("bobbin.resourcemanager.audit.size-mb", integer[int64](1, 1<<20), "64",
	"The MiB that the audit log may take on each resource manager. When it is full, the older half goes.")
