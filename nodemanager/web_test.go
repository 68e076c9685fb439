//go:build unix

package nodemanager

import (
	"testing"

	"github.com/bobbin-mr/bobbin/internal/openapi/openapitest"
)

func TestRoutesAreThoseOfTheOpenAPIDocument(t *testing.T) {
	openapitest.CheckRoutes(t, new(node).web().Routes, true)
}
