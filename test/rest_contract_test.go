//go:build unix

package test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"github.com/bobbin-mr/bobbin/internal/openapi"
	"github.com/bobbin-mr/bobbin/internal/openapi/openapitest"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// A contract is the OpenAPI document.
type contract struct {
	*openapi3.T
	router routers.Router
	// answered has a success for each operation that a test has had one from.
	answered sync.Map
}

type success struct {
	t            *testing.T
	method, path string
}

var loadContract = sync.OnceValues(func() (c *contract, err error) {
	openapi3filter.RegisterBodyDecoder(eventStream, openapi3filter.PlainBodyDecoder)
	text, err := openapi.Document()
	if c = new(contract); err == nil {
		c.T, err = openapi3.NewLoader().LoadFromData(text)
	}
	if err == nil {
		c.router, err = gorillamux.NewRouter(c.T)
	}
	if err == nil {
		err = c.Validate(context.Background())
	}
	return c, err
})

func contractOf(t *testing.T) *contract {
	c, err := loadContract()
	testkit.Must(t, err)
	return c
}

func (c *contract) fits(schema string, text []byte) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return c.Components.Schemas[schema].Value.VisitJSON(value)
}

// check returns what the document does not allow in a reply, or in the query of a request that succeeded.
func (c *contract) check(t *testing.T, response *http.Response, body []byte) error {
	request, succeeded := response.Request.Clone(t.Context()), response.StatusCode < 300
	request.URL.Path = path.Clean(request.URL.Path)
	route, variables, err := c.router.FindRoute(request)
	switch {
	case err != nil && !openapitest.IsAPI(request.URL.Path):
		return nil
	case err != nil && !succeeded:
		return c.fits("Error", body)
	case err != nil:
		return err
	}
	for name := range request.URL.Query() {
		if succeeded && route.Operation.Parameters.GetByInAndName("query", name) == nil {
			return fmt.Errorf("the parameter %s is not in the document", name)
		}
	}
	err = openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: variables},
		Status:                 response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(body)),
	})
	if response.Header.Get("Content-Type") == eventStream {
		for _, e := range eventsOf(string(body)) {
			err = errors.Join(err, c.fits(map[string]string{"progress": "Event", "end": "Event", "interrupted": "Interruption"}[e.name], []byte(e.data)))
		}
	}
	if succeeded {
		c.answered.Store(success{t, route.Method, route.Path}, true)
	}
	return err
}

const eventStream = "text/event-stream"

type event struct{ name, data string }

func eventsOf(stream string) (events []event) {
	for text := range strings.SplitSeq(strings.TrimSpace(stream), "\n\n") {
		name, data, _ := strings.Cut(strings.TrimPrefix(text, "event: "), "\ndata: ")
		events = append(events, event{name, data})
	}
	return events
}

// A checkedBody checks its reply once that has all been read.
type checkedBody struct {
	io.ReadCloser
	t        *testing.T
	response *http.Response
	read     []byte
}

func (b *checkedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.read = append(b.read, p[:n]...); errors.Is(err, io.EOF) {
		if fault := contractOf(b.t).check(b.t, b.response, b.read); fault != nil {
			return n, fmt.Errorf("%s %s breaks the OpenAPI document: %w", b.response.Request.Method, b.response.Request.URL, fault)
		}
	}
	return n, err
}

func TestRESTContractRefusesWrongReplies(t *testing.T) {
	t.Parallel()
	for _, wrong := range []struct {
		path        string
		status      int
		body, fault string
	}{
		{appsPath + "/a/queue", 200, `{"queue":"default","more":1}`, `"more" is unsupported`},
		{appsPath + "/a/queue", 200, `{}`, `"queue" is missing`},
		{appsPath + "/a/queue", 200, `{"queue":1}`, "must be a string"},
		{appsPath + "/a/queue", 202, `{"queue":"default"}`, "RemoteException"},
		{appsPath + "/a/queue?more=1", 200, `{"queue":"default"}`, "parameter more"},
		{appsPath + "/a/state", 200, `{"state":"ASLEEP"}`, "allowed values"},
		{appsPath, 200, `{"apps":{"app":[{"id":"a"}]}}`, "is missing"},
		{"/ws/v2", 200, `{}`, "no matching operation"},
		{"/ws/v2", 404, `{}`, `"RemoteException" is missing`},
	} {
		response := &http.Response{
			Request: httptest.NewRequest(http.MethodGet, wrong.path, nil), StatusCode: wrong.status, Header: http.Header{"Content-Type": {"application/json"}},
		}
		testkit.Fails(t, contractOf(t).check(t, response, []byte(wrong.body)), wrong.fault)
	}
}

func TestRESTAnswersEveryOperationOfItsDocument(t *testing.T) {
	t.Parallel()
	c, contract := startCluster(t, 3, 1), contractOf(t)
	s, node := c.site(follower), c.site(named("nm"))
	document, err := openapi.Document()
	testkit.Must(t, err)
	testkit.Equal(t, s.get("/ws/v1/bobbin/openapi.json", 200), string(document)+"\n")

	driver, id, resume := c.stalledDriver(s)
	variables := strings.NewReplacer("{app}", id, "{job}", idOf("job", id, ""), "{task}", idOf("task", id, "_m_000000"), "{attempt}", idOf("attempt", id, "_m_000000_0"),
		"{appattempt}", idOf("appattempt", id, "_000001"), "{container}", idOf("container", id, "_01_000001"),
		"{node}", c.port("nm1", "port"), "{file}", "stderr", "{timeout}", "LIFETIME")
	getAll := func(skip func(template string) bool) {
		for template, item := range contract.Paths.Map() {
			if at := map[bool]site{false: s, true: node}[openapitest.IsNodes(template)]; item.Get != nil && !skip(template) {
				at.get(variables.Replace(template), 200)
			}
		}
	}
	getAll(func(template string) bool { return strings.HasSuffix(template, "/events") })
	s.answers(http.MethodPut, appsPath+"/"+id+"/timeout", `{"timeout":{"type":"LIFETIME","expiryTime":"2080-01-02T11:00:00.000+0000"}}`, 200)
	resume()
	s.get("/ws/v1/bobbin/apps/"+driver+"/events", 200)
	getAll(func(template string) bool { // what is only of the present
		return strings.HasSuffix(template, "/containers/{container}") || template == "/ws/v1/node/apps/{app}"
	})

	s.answers(http.MethodHead, "/healthz", "", 200)
	s.upload("file", "")
	s.submit(202, commandSpec("true"))
	for template, item := range contract.Paths.Map() {
		if body := map[string]string{"queue": `{"queue":"default"}`, "priority": `{"priority":0}`}[path.Base(template)]; body != "" {
			s.answers(http.MethodPut, variables.Replace(template), body, 200, body)
		} else if item.Put != nil && path.Base(template) == "state" {
			s.kill(strings.TrimSuffix(variables.Replace(template), "/state"), 200)
		}
		for method := range item.Operations() {
			if _, ok := contract.answered.Load(success{t, method, template}); !ok {
				t.Errorf("%s %s has had no successful reply", method, template)
			}
		}
	}
}
