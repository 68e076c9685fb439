package rest

import (
	"cmp"
	"io"
	"mime/multipart"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"connectrpc.com/connect"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// runJob starts a job's driver in a container, as "bobbin jar" would on the caller's machine.
func (a api) runJob(w http.ResponseWriter, r *http.Request) {
	id, err := a.startDriver(r)
	if err != nil {
		daemon.Refuse(w, err)
		return
	}
	if locate(w, r, id); strings.Contains(r.Header.Get("Accept"), eventStream) {
		a.stream(w, r, id)
	} else {
		daemon.Reply(w, http.StatusAccepted, object{"application-id": id})
	}
}

// A driverForm is what the fields of a form have said.
type driverForm struct {
	program Stored
	// command starts the program, and args follow it.
	command, args []string
	jobName       string
	spec          *wire.ApplicationSpec
	room          int64 // for more text
}

func (a api) startDriver(r *http.Request) (string, error) {
	parts, err := r.MultipartReader()
	if err != nil {
		return "", badRequest("the body is not a multipart form, such as curl -F job=wordcount -F arg=IN -F arg=OUT sends")
	}
	if r.ContentLength > wire.MaxItem+maxSubmission {
		return "", errTooLarge
	}
	f := &driverForm{room: maxSubmission / 2, spec: &wire.ApplicationSpec{
		Type: wire.TypeDriver, Queue: wire.Queue, MaxAttempts: 1, Master: &wire.Launch{Size: &wire.Size{MemoryMb: 128}},
	}}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { // a form that is cut short wraps it
			break
		} else if err != nil {
			return "", badRequest("the form is malformed: %v", err)
		} else if err := a.readField(r, f, part); err != nil {
			return "", err
		}
	}
	if f.command == nil {
		return "", badRequest("job: name a built-in job, or upload an executable as job=@FILE")
	}
	secrets, err := f.hideSecrets()
	if err != nil {
		return "", err
	}
	prepared, err := a.Prepare(r.Context(), &wire.PrepareRequest{})
	if err != nil {
		return "", err
	}
	f.spec.Name, f.spec.Platform, f.spec.Master.Command = cmp.Or(f.spec.Name, f.jobName), f.program.Platform, slices.Concat(f.command, f.args)
	f.spec.Files = []*wire.File{{Name: wire.ExecutableFile, Digest: f.program.Digest}}
	return a.start(r, &wire.SubmitRequest{Application: prepared.Application, Spec: f.spec, Secrets: secrets})
}

// define matches the start of each way to give a setting: -D, and Streaming's own two.
var define = regexp.MustCompile(`^(--?(D|jobconf|cmdenv)($|=)|-D)`)

// hideSecrets takes settings that are secret out of the command line, which is
// stored and shown, and has the driver read each from a secret file.
func (f *driverForm) hideSecrets() (*wire.Secrets, error) {
	secrets, args := &wire.Secrets{Values: map[string][]byte{}}, []string(nil)
	for i, options := 0, true; i < len(f.args); i++ {
		options = options && f.args[i] != "--"
		words, option := f.args[i:i+1], define.FindString(f.args[i])
		if options && option != "" && option == f.args[i] && i+1 < len(f.args) {
			words, i = f.args[i:i+2], i+1
		}
		text := strings.Join(words, "")
		key, value, _ := strings.Cut(text[len(option):], "=")
		if key = strings.TrimSpace(key); strings.Contains(option, "cmdenv") {
			key = conf.StreamEnv + key
		}
		switch {
		case options && option != "" && conf.HoldsSecret(key, value):
			name := "setting-" + strconv.Itoa(i)
			secrets.Values[name], words = conf.SiteFile(key, value), []string{"-conf", wire.SecretsDir + "/" + name}
		case conf.HasLogin(text):
			return nil, badRequest("arg: a URI must not hold credentials, since arguments are stored; give them as -D%s=... and -D%s=...", conf.S3AccessKey.Name, conf.S3SecretKey.Name)
		}
		args = append(args, words...)
	}
	f.args = args
	return secrets, nil
}

var errTwoJobs = badRequest("job: give only one")

func (a api) readField(r *http.Request, f *driverForm, part *multipart.Part) (err error) {
	name := part.FormName()
	if name == "job" && part.FileName() != "" {
		if f.command != nil {
			return errTwoJobs
		}
		f.command, f.jobName = []string{"./" + wire.ExecutableFile}, wire.Text(part.FileName(), 256)
		if f.program, err = a.Store(r.Context(), part); err == nil && f.program.Platform == "" {
			err = badRequest("job: %.80q is not an executable that Go has built", part.FileName())
		}
		return err
	}
	text, err := io.ReadAll(io.LimitReader(part, f.room+1))
	value := string(text)
	switch f.room -= int64(len(text)) + 16; {
	case err != nil:
		return badRequest("the form is malformed: %v", err)
	case f.room < 0:
		return rpc.Errorf(connect.CodeResourceExhausted, "the form's text may not pass %d KiB", maxSubmission>>11)
	case !utf8.Valid(text) || strings.Contains(value, "\x00"):
		return badRequest("%.80s: it is not UTF-8 text", name)
	case name == "job" && value == "": // a browser's form sends the input that was left empty
	case name == "job" && f.command != nil:
		return errTwoJobs
	case name == "job":
		f.command, f.jobName = []string{"./" + wire.ExecutableFile, "jar", value}, value
		f.program, err = a.Bobbin(r.Context(), value)
	case name == "arg":
		f.args = append(f.args, value)
	case name == "name":
		f.spec.Name = value
	case name == "key":
		f.spec.Key = value
	case name == "queue":
		f.spec.Queue = cmp.Or(value, wire.Queue)
	case name == "memory":
		if f.spec.Master.Size.MemoryMb, err = strconv.ParseInt(value, 10, 32); err != nil || f.spec.Master.Size.MemoryMb < 1 {
			return badRequest("memory: %.80q is not a positive number of MB", value)
		}
	default:
		return badRequest("there is no field %.80q; the fields are job, arg, name, key, queue and memory", name)
	}
	return err
}
