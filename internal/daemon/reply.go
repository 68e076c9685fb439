package daemon

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}

// Refuse answers with an error, under the status that its code stands for. A writer that wants to know of it is told.
func Refuse(w http.ResponseWriter, err error) {
	if witness, ok := w.(interface{ Refused(error) }); ok {
		witness.Refused(err)
	}
	status, class := http.StatusServiceUnavailable, "YarnException"
	switch connect.CodeOf(err) {
	case connect.CodeInvalidArgument:
		status, class = http.StatusBadRequest, "BadRequestException"
	case connect.CodeUnauthenticated:
		status, class = http.StatusUnauthorized, "AuthorizationException"
		w.Header().Set("WWW-Authenticate", `Bearer realm="Bobbin"`) // Basic would have a browser prompt, and keep the token
	case connect.CodePermissionDenied:
		status, class = http.StatusForbidden, "ForbiddenException"
	case connect.CodeNotFound, wire.CodeOver:
		status, class = http.StatusNotFound, "NotFoundException"
	case connect.CodeUnimplemented:
		status, class = http.StatusMethodNotAllowed, "BadRequestException"
	case connect.CodeFailedPrecondition:
		status, class = http.StatusConflict, "ConflictException"
	case connect.CodeResourceExhausted:
		status, class = http.StatusRequestEntityTooLarge, "BadRequestException"
	}
	Reply(w, status, map[string]map[string]string{"RemoteException": {
		"exception": class, "message": rpc.Message(err), "javaClassName": "org.apache.hadoop.yarn.webapp." + class,
	}})
}

// Answer returns a handler that replies with what answer returns.
func Answer(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := answer(r); err != nil {
			Refuse(w, err)
		} else {
			Reply(w, http.StatusOK, body)
		}
	}
}

// List nests items twice, and has no inner name if there are none, as Hadoop 3 does.
func List[T any](outer, inner string, items []T) map[string]any {
	if len(items) == 0 {
		return map[string]any{outer: struct{}{}}
	}
	return map[string]any{outer: map[string]any{inner: items}}
}

// ReplyLog answers with the text of the log that a path's container and file name.
// The parameter size asks for so many of its first bytes, or if negative of its last.
func ReplyLog(w http.ResponseWriter, r *http.Request, read func(request *wire.LogsRequest, send func(*wire.LogChunk) error) error) {
	request := &wire.LogsRequest{Container: mux.Vars(r)["container"], Files: []string{mux.Vars(r)["file"]}, Offsets: map[string]int64{}}
	var err error
	if request.Application, _, err = ids.ParseContainer(wire.Text(request.Container, 80)); err != nil {
		Refuse(w, connect.NewError(connect.CodeInvalidArgument, err))
		return
	}
	if request.Size, err = strconv.ParseInt(cmp.Or(r.URL.Query().Get("size"), "0"), 10, 64); err != nil {
		Refuse(w, rpc.Errorf(connect.CodeInvalidArgument, "size: %.80q is not a whole number", r.URL.Query().Get("size")))
		return
	}
	if file := request.Files[0]; file != "stdout" && file != "stderr" {
		Refuse(w, rpc.Errorf(connect.CodeNotFound, "there is no log %.80q; a container has stdout and stderr", file))
		return
	}
	found, missing := false, "found no logs of "+request.Container
	err = read(request, func(chunk *wire.LogChunk) error {
		if chunk.Missing != "" {
			missing = "the logs are missing from " + chunk.NodeAddress + ": " + chunk.Missing
			return nil
		}
		if !found {
			found = true
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("Bobbin-Log-Length", strconv.FormatInt(chunk.Length, 10))
		}
		_, err := w.Write(chunk.Data)
		return err
	})
	switch {
	case !found:
		Refuse(w, cmp.Or[error](err, rpc.Errorf(connect.CodeNotFound, "%s", missing)))
	case err != nil:
		panic(http.ErrAbortHandler) // so that half a log does not pass for the whole
	}
}
