package content

import (
	"strings"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestItemsAreCheckedKeptApartAndCollected(t *testing.T) {
	store, err := Open(t.TempDir())
	testkit.Must(t, err)
	put := func(text string) Item {
		item, err := store.Put(Item{User: "weaver"}, strings.NewReader(text))
		testkit.Must(t, err)
		return item
	}
	needed, spare := put("warp"), put("weft")
	testkit.Equal(t, store.Has(Item{User: "Weaver", Digest: needed.Digest}), false)
	_, err = store.Put(Item{User: "dyer", Digest: needed.Digest}, strings.NewReader("not warp"))
	testkit.Fails(t, err, "damaged")

	keep := map[Item]bool{needed: true}
	store.Collect(keep, time.Now().Add(time.Hour))
	testkit.Equal(t, store.Has(spare), true)
	store.Collect(keep, time.Now().Add(spareAge+time.Hour))
	testkit.Equal(t, []bool{store.Has(needed), store.Has(spare)}, []bool{true, false})
}
