// Package simulation drives the real state machine, scheduler and job tracker
// through lost, repeated and late messages and crashes, and checks the cluster's
// four promises after every step. What joins them is a model: the network, the
// nodes, the workers and the shared disk. Each seed gives the same run every time.
package simulation
