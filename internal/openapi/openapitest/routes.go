// Package openapitest compares a daemon's routes with the OpenAPI document.
package openapitest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/openapi"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// IsAPI reports whether a path is the REST API's, and not a page's or one that every daemon has.
func IsAPI(path string) bool {
	return strings.HasPrefix(path, "/ws/") || strings.HasPrefix(path, "/proxy/")
}

// IsNodes reports whether a path is a node manager's.
func IsNodes(path string) bool { return strings.HasPrefix(path, "/ws/v1/node") }

// CheckRoutes fails unless the API's routes that add makes are the operations of a node manager, or of a resource manager.
func CheckRoutes(t *testing.T, add func(*mux.Router), node bool) {
	t.Helper()
	var routes, operations []string
	router := mux.NewRouter()
	add(router)
	testkit.Must(t, router.Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		path, _ := route.GetPathTemplate() // a subrouter has none
		if !IsAPI(path) {
			return nil
		}
		methods, err := route.GetMethods()
		for _, method := range methods {
			routes = append(routes, path+" "+method)
		}
		return err
	}))
	text, err := openapi.Document()
	testkit.Must(t, err)
	var document struct{ Paths map[string]map[string]any }
	testkit.Must(t, json.Unmarshal(text, &document))
	for path, item := range document.Paths {
		for method := range item {
			if IsAPI(path) && IsNodes(path) == node {
				operations = append(operations, path+" "+strings.ToUpper(method))
			}
		}
	}
	slices.Sort(routes)
	slices.Sort(operations)
	testkit.Equal(t, routes, operations)
}
