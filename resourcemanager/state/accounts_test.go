package state

import (
	"fmt"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestAccountsAreDistinctAndOutlastForgetting(t *testing.T) {
	var many, restored accounts
	numbers := map[int32]bool{}
	for i := range 20000 { // among which some names collide
		numbers[many.numberOf(fmt.Sprint("user", i))] = true
	}
	testkit.Equal(t, len(numbers), 20000)
	testkit.Equal(t, restored.numberOf("user1"), many.numberOf("user1"))
}
