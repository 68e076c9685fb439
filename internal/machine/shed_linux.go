package machine

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ShedStartUp lets go of the executable's pages, which come back as they are used. Starting
// touches a little of every package, and the kernel maps much more around each touch: some 25 MB.
func ShedStartUp() {
	executable, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	for line := range strings.Lines(string(smaps)) {
		var permissions string
		if executable != "" && strings.HasSuffix(line, " "+executable+"\n") {
			if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &permissions); err != nil || strings.Contains(permissions, "w") {
				start, end = 0, 0
			}
		}
		// A page that relocation or a debugger has changed is anonymous, and would be lost.
		if changed, ok := strings.CutPrefix(line, "Anonymous:"); ok {
			if end > start && strings.TrimSpace(changed) == "0 kB" {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED) // it is only a saving
			}
			start, end = 0, 0
		}
	}
}
