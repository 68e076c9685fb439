// Package keeper runs a container's process, and sees that nothing outlives it.
//
// A keeper is a small process between the node manager and a container. On Linux
// it is a subreaper, so whatever the container starts falls to it, however it
// has detached itself. When the container ends, or the pipe from the node manager
// closes, as it does even after kill -9, the keeper kills them all.
//
// A keeper runs one container at a time, and is then used again, so a container
// costs one fork and not the start of a Go program as well.
package keeper
