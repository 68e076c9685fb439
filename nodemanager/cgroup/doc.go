// Package cgroup has the Linux kernel hold containers to their memory and vcores,
// by either version of cgroups.
//
// It makes cgroups only directly beneath the node manager's own, so whatever limits
// that has cover the containers too:
//
//	bobbin-NODE-CONTAINER    a container, for as long as it runs
//	bobbin-NODE-daemon       on version 2, the node manager and its keepers
//
// They have no common folder, because after a crash nobody would be left to remove
// it. A keeper outlives a node manager that is killed, and removes its container's.
// Whoever makes a cgroup holds a lock on it, so one whose lock is free was left by
// the dead, and the next node manager to start removes it.
//
// The files are written directly. The libraries for this move a process after it has
// started, when it may already have forked, and bring systemd's bus with them.
package cgroup
