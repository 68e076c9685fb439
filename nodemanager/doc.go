// Package nodemanager is the daemon that runs containers on one machine.
//
// It holds a session with the leader, which sends all that should be on the node
// whenever that changes. The node makes it so, and reports which containers have
// ended. It stores nothing that it would need after a restart, since no container
// outlives it:
//
//	cache/USER/DIGEST            jobs' files, which containers get as hard links
//	apps/APP/CONTAINER/          a container's folder
//	apps/APP/shared/             map output
//	apps/managers                where the resource managers are now
//	kept/APP/                    the map output of a job whose reducer failed
//	logs/APP/CONTAINER.LABEL/    stdout and stderr
//
// Each local dir has a folder bobbin-NODE, with its own apps/ and kept/, which then
// take the spills and the map output.
//
// Only a container's folder and shared/ are the job's own. A job may put anything
// there, so the node manager follows no link in them and serves only regular files.
package nodemanager
