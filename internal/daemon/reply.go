package daemon

import (
	"encoding/json"
	"net/http"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}

// Refuse answers with an error, under the status that its code stands for.
func Refuse(w http.ResponseWriter, err error) {
	status, class := http.StatusServiceUnavailable, "YarnException"
	switch connect.CodeOf(err) {
	case connect.CodeInvalidArgument:
		status, class = http.StatusBadRequest, "BadRequestException"
	case connect.CodeUnauthenticated:
		status, class = http.StatusUnauthorized, "AuthorizationException"
		w.Header().Set("WWW-Authenticate", `Basic realm="Bobbin: any name, and your token as the password"`)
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
