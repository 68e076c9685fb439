package rest

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const eventStream = "text/event-stream"

func (a api) events(w http.ResponseWriter, r *http.Request) {
	if status, err := a.find(r); err != nil {
		daemon.Refuse(w, err)
	} else {
		a.stream(w, r, status.Application.Id)
	}
}

// stream sends an application's progress as server-sent events. A driver's have its latest job.
func (a api) stream(w http.ResponseWriter, r *http.Request, id string) {
	w.Header().Set("Content-Type", eventStream)
	send := func(event string, body any) error {
		data, err := json.Marshal(body)
		if err == nil {
			_, err = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, data)
		}
		if err == nil {
			err = http.NewResponseController(w).Flush()
		}
		return err
	}
	err := a.Follow(r.Context(), id, func(s *wire.ApplicationStatus) error {
		body, event, job := object{"app": appOf(r, s)}, "progress", s
		if children := s.Application.Children; len(children) > 0 {
			job, _ = a.GetApplication(r.Context(), &wire.ApplicationRef{Id: children[len(children)-1]}) // it may have left the history
		}
		if job != nil && isJob(job.Application) {
			body["job"] = jobOf(r, job)
		}
		if s.Application.Over() {
			event = "end"
		}
		return send(event, body)
	})
	if err != nil {
		_ = send("interrupted", object{"message": rpc.Message(err)}) // the caller may be who has gone
	}
}
