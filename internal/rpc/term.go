package rpc

import (
	"context"
	"net/http"
	"strconv"
)

const termHeader = "Bobbin-Term"

// Announcing has each reply say in which term this member leads, unless term returns 0.
func Announcing(next http.Handler, term func() uint64) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if t := term(); t != 0 {
			w.Header().Set(termHeader, strconv.FormatUint(t, 10))
		}
		next.ServeHTTP(w, r)
	})
}

// Do implements connect.HTTPClient. The request ends with the try.
func (t *Try) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(t.ctx, cancel)
	if request = request.WithContext(ctx); t.body != nil {
		request.Body = t.body
	}
	response, err := t.cluster.Do(request)
	if err == nil {
		if term, err := strconv.ParseUint(response.Header.Get(termHeader), 10, 64); err == nil {
			t.cluster.term.Store(term)
		}
		// Once a stream has been answered, only closing its body frees its reader.
		context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	}
	return response, err
}
