package streaming

import (
	"os/exec"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestOnlyAGroupThatComputesGainsTicks(t *testing.T) {
	group := func(script string) int {
		command := exec.Command("sh", "-c", script)
		command.SysProcAttr = inOwnGroup()
		testkit.Must(t, command.Start())
		t.Cleanup(func() {
			killGroup(command.Process)
			_ = command.Wait() // it was killed
		})
		return command.Process.Pid
	}
	idle, busy := group("sleep 600"), group("while :; do :; done & wait")
	for deadline := time.Now().Add(time.Minute); groupTicks(busy) < 10; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the time of a script's child is not counted")
		}
	}
	testkit.Equal(t, groupTicks(idle) < 5, true)
}
