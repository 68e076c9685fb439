// Package bobbin holds the source of the SDK, so that the bobbin command can
// hand a copy to a new job. To write a job, import package mapreduce.
package bobbin

import "embed"

// Source is what a job needs of this module in order to build.
//
//go:embed go.mod go.sum mapreduce jobclient appmaster
//go:embed internal/codec internal/columns internal/commit internal/compress internal/conf internal/console internal/counters internal/engine
//go:embed internal/archive internal/driver internal/sidefile internal/view
//go:embed internal/ids internal/input internal/offheap internal/scan internal/sequence internal/shuffle internal/storage
//go:embed internal/amclient internal/creds internal/journal internal/launch internal/machine internal/rpc internal/wire
var Source embed.FS
