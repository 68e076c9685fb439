package rest

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

const maxSubmission = 256 << 10

func (a api) newApplication(r *http.Request) (any, error) {
	prepared, err := a.Prepare(r.Context(), &wire.PrepareRequest{})
	var memory, vcores int64
	for _, s := range a.Nodes(r.Context()) {
		if s.Node.Active() {
			memory, vcores = max(memory, s.Node.Capacity.MemoryMb), max(vcores, s.Node.Capacity.Vcores)
		}
	}
	return object{"application-id": prepared.GetApplication(), "maximum-resource-capability": object{"memory": memory, "vCores": vcores}}, err
}

type entries[V any] struct {
	Entry many[struct {
		Key   string `json:"key"`
		Value V      `json:"value"`
	}] `json:"entry"`
}

// A submission is YARN's. Its command runs once, as a command of "bobbin run" does.
type submission struct {
	ID          string        `json:"application-id"`
	Name        string        `json:"application-name"`
	Type        string        `json:"application-type"`
	Queue       string        `json:"queue"`
	MaxAttempts loose[int]    `json:"max-app-attempts"`
	Priority    *loose[int32] `json:"priority"`
	Unmanaged   loose[bool]   `json:"unmanaged-AM"`
	Label       string        `json:"app-node-label-expression"`
	MasterLabel string        `json:"am-container-node-label-expression"`
	Resource    struct {
		Memory loose[int64] `json:"memory"`
		VCores loose[int64] `json:"vCores"`
	} `json:"resource"`
	Tags struct {
		Tag many[string] `json:"tag"`
	} `json:"application-tags"`
	Container struct {
		Commands struct {
			Command many[string] `json:"command"`
		} `json:"commands"`
		Environment entries[string]                          `json:"environment"`
		Resources   entries[struct{ Resource, Type string }] `json:"local-resources"`
	} `json:"am-container-spec"`
}

// storedScheme starts the URI of a file that has been uploaded.
const storedScheme = "bobbin:"

var (
	logFile  = regexp.MustCompile(`<LOG_DIR>/[\w.-]*(stdout|stderr)[\w.-]*`)
	variable = regexp.MustCompile(`\{\{(\w+)\}\}`)
)

// shellLine does what a node of YARN's does to a command. A container's logs are its own two streams.
func shellLine(commands []string) string {
	line := variable.ReplaceAllString(logFile.ReplaceAllString(strings.Join(commands, " "), "/dev/$1"), "$${$1}")
	return strings.NewReplacer("<LOG_DIR>", ".", "<CPS>", ":").Replace(line)
}

func (s *submission) spec() (*wire.ApplicationSpec, error) {
	switch {
	case !ids.IsApplication(s.ID):
		return nil, badRequest("application-id: %.80q is not an ID that new-application gave", s.ID)
	case s.Label != "" || s.MasterLabel != "":
		return nil, badRequest("a node-label-expression cannot be met, since nodes have no labels")
	case s.Resource.Memory.value < 0 || s.Resource.VCores.value < 0:
		return nil, badRequest("resource: memory and vCores may not be negative")
	case s.Unmanaged.value:
		return nil, badRequest("unmanaged-AM: every application runs in the cluster's containers")
	case strings.TrimSpace(shellLine(s.Container.Commands.Command)) == "":
		return nil, badRequest("am-container-spec.commands.command: give the command to run")
	case s.MaxAttempts.value < 0 || s.MaxAttempts.value > 100:
		return nil, badRequest("max-app-attempts: give from 1 to 100")
	case strings.EqualFold(s.Type, wire.TypeMapReduce) || strings.EqualFold(s.Type, wire.TypeDriver): // as filters compare them
		return nil, badRequest("application-type: %s is for jobs, which are posted to /ws/v1/bobbin/jobs", s.Type)
	}
	spec := &wire.ApplicationSpec{
		Name: cmp.Or(s.Name, "N/A"), Type: cmp.Or(s.Type, "YARN"), Queue: cmp.Or(s.Queue, wire.Queue), Tags: s.Tags.Tag,
		MaxAttempts: 1, Master: wire.CommandMaster(1, max(s.MaxAttempts.value-1, 0)),
		Worker: &wire.Launch{
			Command: []string{"sh", "-c", shellLine(s.Container.Commands.Command)}, Env: map[string]string{},
			Size: &wire.Size{MemoryMb: cmp.Or(s.Resource.Memory.value, 1024), Vcores: cmp.Or(s.Resource.VCores.value, 1)},
		},
	}
	if s.Priority != nil && s.Priority.value != -1 { // which is what YARN's clients send for none
		spec.Priority = &s.Priority.value
	}
	for _, e := range s.Container.Environment.Entry {
		spec.Worker.Env[e.Key] = strings.ReplaceAll(e.Value, "<CPS>", ":")
	}
	for _, e := range s.Container.Resources.Entry {
		uri, ours := strings.CutPrefix(e.Value.Resource, storedScheme)
		digest, name, _ := strings.Cut(uri, "/")
		file := &wire.File{Name: e.Key, Digest: digest}
		if e.Value.Type == "ARCHIVE" {
			file.Archive = wire.ArchiveFormat(name)
		}
		switch {
		case !ours:
			return nil, badRequest("local-resources: %.200q is not an upload; post the file to /ws/v1/bobbin/files, and give the resource that comes back", e.Value.Resource)
		case file.Archive == "" && cmp.Or(e.Value.Type, "FILE") != "FILE":
			return nil, badRequest("local-resources: %.80q is not a FILE, or an ARCHIVE whose resource ends in one of %v", e.Key, wire.ArchiveFormats)
		}
		spec.Files = append(spec.Files, file)
	}
	return spec, nil
}

func (a api) submit(w http.ResponseWriter, r *http.Request) {
	id, err := a.submitCommand(r)
	if err != nil {
		daemon.Refuse(w, err)
		return
	}
	locate(w, r, id)
	w.WriteHeader(http.StatusAccepted)
}

func locate(w http.ResponseWriter, r *http.Request, id string) {
	w.Header().Set("Location", siteOf(r)+"/ws/v1/cluster/apps/"+id)
}

func (a api) submitCommand(r *http.Request) (string, error) {
	s := new(submission)
	if err := readJSON(r, maxSubmission, `{"application-id":"ID","am-container-spec":{"commands":{"command":"date"}}}`, s); err != nil {
		return "", err
	}
	spec, err := s.spec()
	if err != nil {
		return "", err
	}
	master, err := a.Bobbin(r.Context(), "")
	if err != nil {
		return "", err
	}
	spec.Platform, spec.Files = master.Platform, append(spec.Files, &wire.File{Name: wire.CommandMasterFile, Digest: master.Digest, MasterOnly: true})
	return a.start(r, &wire.SubmitRequest{Application: s.ID, Spec: spec})
}

// start submits. Whatever the cluster will not take is the request's fault.
func (a api) start(r *http.Request, request *wire.SubmitRequest) (string, error) {
	status, err := a.Submit(r.Context(), request)
	if code := connect.CodeOf(err); code == connect.CodeResourceExhausted || code == connect.CodeDataLoss || code == connect.CodeFailedPrecondition {
		err = badRequest("%s", rpc.Message(err))
	} else if found := status.GetApplication(); err == nil && request.Spec.Key != "" && found.Spec.Type != request.Spec.Type {
		err = badRequest("key: it is that of %s, which is not a driver", found.Id)
	}
	return status.GetApplication().GetId(), err
}

var errTooLarge = rpc.Errorf(connect.CodeResourceExhausted, "a file may not pass %d GiB", wire.MaxItem>>30)

func (a api) upload(r *http.Request) (any, error) {
	if r.ContentLength > wire.MaxItem {
		return nil, errTooLarge
	} else if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return nil, badRequest("the body is a form; send the file itself, as curl --data-binary @FILE does")
	}
	stored, err := a.Store(r.Context(), r.Body)
	return object{"resource": storedScheme + stored.Digest + "/" + cmp.Or(r.URL.Query().Get("name"), "file")}, err
}
