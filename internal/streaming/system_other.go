//go:build !linux

package streaming

import "os"

func widen(*os.File) {}

func groupTicks(int) int64 { return 0 }
