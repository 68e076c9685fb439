// Package ui serves the web UI: one HTML shell, a style sheet and JavaScript modules,
// exactly as they are written. They hold no data, and so need no token. The browser
// reads the REST API with a token that it sends as a header, and never as a cookie,
// so no other site can borrow it. Its Go API is not stable.
//
// Each module in assets/pages loads what a page shows and returns a description of it,
// which assets/dom.js applies to the document. That is the only module that makes
// elements, and it never parses markup, so users' text stays text.
package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
)

//go:embed index.html assets
var files embed.FS

const home = "/cluster"

// With trusted types required and no policy for them, the browser itself refuses innerHTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// A host's own table of types may be wrong, and a browser runs no module of the wrong type.
var types = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
}

// Routes adds the UI. Every page is the same shell, whose script reads the address.
func Routes(router *mux.Router) {
	shell := func(w http.ResponseWriter, r *http.Request) { serve(w, r, "index.html") }
	asset := func(w http.ResponseWriter, r *http.Request) { serve(w, r, strings.TrimPrefix(r.URL.Path, home+"/")) }
	for _, route := range []*mux.Route{
		router.Handle("/", http.RedirectHandler(home, http.StatusFound)),
		router.HandleFunc(home, shell),
		router.HandleFunc(home+"/assets/{file:.+}", asset),
		router.HandleFunc(home+"/{page:.+}", shell),
	} {
		route.Methods(http.MethodGet, http.MethodHead)
	}
}

func serve(w http.ResponseWriter, r *http.Request, name string) {
	content, err := files.ReadFile(name)
	if err != nil {
		daemon.Refuse(w, rpc.Errorf(connect.CodeNotFound, "the web UI has no file %.200q", name))
		return
	}
	digest, header := sha256.Sum256(content), w.Header()
	header.Set("Content-Type", types[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache") // so that an upgrade shows at once
	header.Set("ETag", fmt.Sprintf(`"%x"`, digest[:12]))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
