package state

import (
	"hash/crc32"

	"github.com/bobbin-mr/bobbin/internal/wire"
)

// accounts gives each user a number, from which nodes make an OS user's ID. The
// number follows from the name unless that one is taken, so a state that is
// restored does not give the files of a user whom it has forgotten to the next.
type accounts struct {
	users   []string // in the order in which they came
	numbers map[string]int32
	taken   map[int32]bool
}

func (a *accounts) numberOf(user string) int32 {
	n, known := a.numbers[user]
	switch {
	case known:
		return n
	case len(a.users) == wire.Accounts:
		return wire.Accounts // which nodes refuse
	case a.numbers == nil:
		a.numbers, a.taken = map[string]int32{}, map[int32]bool{}
	}
	for n = int32(crc32.Checksum([]byte(user), castagnoli) % wire.Accounts); a.taken[n]; {
		n = (n + 1) % wire.Accounts
	}
	a.users, a.numbers[user], a.taken[n] = append(a.users, user), n, true
	return n
}
