package rest

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/rpc"
)

// kinds names the kinds of JSON value whose own names are not words.
var kinds = map[jsontext.Kind]string{'{': "object", '[': "array", 't': "boolean", 'f': "boolean"}

// readJSON decodes a request's body, which should be like the example.
func readJSON(r *http.Request, limit int64, example string, into any) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	if int64(len(body)) > limit {
		return rpc.Errorf(connect.CodeResourceExhausted, "the body may not pass %d KiB", limit>>10)
	} else if err == nil {
		err = json.Unmarshal(body, into, json.MatchCaseInsensitiveNames(true))
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.JSONPointer != "" && wrong.Err == nil {
		field := strings.Join(slices.Collect(wrong.JSONPointer.Tokens()), ".")
		return badRequest("%.200s: it cannot be a JSON %s", field, cmp.Or(kinds[wrong.JSONKind], wrong.JSONKind.String()))
	} else if err != nil {
		return badRequest("the body is not JSON such as %s: %w", example, err)
	}
	return nil
}

// many is a list, which YARN's own examples write as its one item.
type many[T any] []T

func (m *many[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if kind := d.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(d, (*[]T)(m))
	}
	*m = make(many[T], 1)
	return json.UnmarshalDecode(d, &(*m)[0])
}

// loose is a number or a boolean, which YARN also takes in quotes.
type loose[T int | int32 | int64 | bool] struct{ value T }

func (l *loose[T]) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(bytes.Trim(data, `"`), &l.value) == nil {
		return nil
	}
	return json.Unmarshal(data, &l.value)
}
