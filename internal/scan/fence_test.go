//go:build unix

package scan

import (
	"testing"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestNothingIsReadFromAnotherPage(t *testing.T) {
	page := testkit.FencedPage(t)
	for i := range page {
		page[i] = "ab c"[i*i%7%4]
	}
	for length := range 2 * Width {
		for gap := range Width + 2 {
			check(t, " ", unsafe.String(&page[gap], length))
			check(t, " ", unsafe.String(&page[len(page)-1-length-gap+min(length, 1)], length))
		}
	}
}
