package resourcemanager

import (
	"testing"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/openapi/openapitest"
)

func TestRoutesAreThoseOfTheOpenAPIDocument(t *testing.T) {
	m := &manager{Daemon: &daemon.Daemon{Bundle: new(creds.Bundle)}}
	openapitest.CheckRoutes(t, m.web().Routes, false)
}
