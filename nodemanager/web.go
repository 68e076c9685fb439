//go:build unix

package nodemanager

import (
	"cmp"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"
	"golang.org/x/sync/semaphore"

	"github.com/bobbin-mr/bobbin/internal/creds"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

// api is the node in the paths and shapes of YARN's REST API.
type api struct {
	*node
	*gate
	started int64
}

type object = map[string]any

func (n *node) web() daemon.Web {
	a := api{n, &gate{cluster: n.cluster, asking: semaphore.NewWeighted(2)}, time.Now().UnixMilli()}
	return daemon.Web{Health: n.health, Identify: a.identifyMonitor, Routes: func(router *mux.Router) {
		for path, handler := range map[string]http.HandlerFunc{
			"": a.view(a.info), "/info": a.view(a.info), "/apps": a.view(a.apps), "/apps/{app}": a.view(a.apps),
			"/containers": a.view(a.containerList), "/containers/{container}": a.view(a.containerList), "/containers/{container}/logs": daemon.Answer(a.logList),
			"/containers/{container}/logs/{file}": a.log, "/containerlogs/{container}/{file}": a.log,
		} {
			router.HandleFunc("/ws/v1/node"+path, handler).Methods(http.MethodGet)
		}
	}}
}

// view answers, under the lock, from the tenants that the caller may know of.
func (a api) view(answer func(*http.Request, map[string]*tenant) (any, error)) http.HandlerFunc {
	return daemon.Answer(func(r *http.Request) (any, error) {
		token, err := a.authorize(r.Context(), rpc.Token(r), "")
		if err != nil {
			return nil, err
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		tenants := maps.Clone(a.tenants)
		maps.DeleteFunc(tenants, func(_ string, t *tenant) bool { return token.Role == creds.User && t.user != token.User })
		return answer(r, tenants)
	})
}

func (a api) info(*http.Request, map[string]*tenant) (any, error) {
	host, _, _ := net.SplitHostPort(a.Address)
	return object{"nodeInfo": object{
		"id": a.Address, "nodeHostName": host, "nodeHealthy": a.healthy, "healthReport": a.trouble, "nmStartupTime": a.started, "nodeManagerVersion": daemon.Version,
		"totalPmemAllocatedContainersMB": a.self.Capacity.MemoryMb, "totalVCoresAllocatedContainers": a.self.Capacity.Vcores,
		"pmemCheckEnabled": a.checksMemory(), "vmemCheckEnabled": false, "memoryLimit": a.self.MemoryLimit, "cpuLimit": a.self.CpuLimit,
	}}, nil
}

// oneOrAll answers with the item that the path's variable names, or with them all.
func oneOrAll(r *http.Request, kind string, items []object) (any, error) {
	id, one := mux.Vars(r)[kind]
	if !one {
		return daemon.List(kind+"s", kind, items), nil
	}
	if i := slices.IndexFunc(items, func(item object) bool { return item["id"] == id }); i >= 0 {
		return object{kind: items[i]}, nil
	}
	_, _, err := ids.ParseContainer(wire.Text(id, 80))
	if kind == "app" {
		_, _, err = ids.ParseApplication(wire.Text(id, 80))
	}
	if err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	return nil, rpc.Errorf(connect.CodeNotFound, "%s is not on this node now", id)
}

var appStates = strings.Fields("NEW INITING RUNNING FINISHING_CONTAINERS_WAIT APPLICATION_RESOURCES_CLEANINGUP FINISHED")

func (a api) apps(r *http.Request, tenants map[string]*tenant) (any, error) {
	query := r.URL.Query()
	state := strings.ToUpper(cmp.Or(query.Get("state"), "RUNNING"))
	if !slices.Contains(appStates, state) || query.Has("user") && query.Get("user") == "" {
		return nil, rpc.Errorf(connect.CodeInvalidArgument, "state is one of %s, and user may not be empty", strings.Join(appStates, ", "))
	}
	held := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(a.containers)) {
		held[a.containers[id].application] = append(held[a.containers[id].application], id)
	}
	var apps []object
	for _, id := range slices.Sorted(maps.Keys(tenants)) {
		if user := tenants[id].user; state == "RUNNING" && cmp.Or(query.Get("user"), user) == user {
			if apps = append(apps, object{"id": id, "state": state, "user": user}); held[id] != nil {
				apps[len(apps)-1]["containerids"] = held[id]
			}
		}
	}
	return oneOrAll(r, "app", apps)
}

func (a api) containerList(r *http.Request, tenants map[string]*tenant) (any, error) {
	var containers []object
	for _, id := range slices.Sorted(maps.Keys(a.containers)) {
		c := a.containers[id]
		if tenants[c.application] == nil {
			continue
		}
		view := object{
			"id": id, "state": "RUNNING", "exitCode": wire.ExitNotStarted, "user": tenants[c.application].user, "nodeId": a.Address, "executionType": "GUARANTEED",
			"totalMemoryNeededMB": c.size.GetMemoryMb(), "totalVCoresNeeded": c.size.GetVcores(),
			"containerLogsLink": a.WebURL + "/ws/v1/node/containers/" + id + "/logs", "containerLogFiles": logFiles,
		}
		if containers = append(containers, view); c.exit != nil {
			view["state"], view["exitCode"] = "DONE", c.exit.Status
		}
	}
	return oneOrAll(r, "container", containers)
}

func (a api) readLogs(r *http.Request, request *wire.LogsRequest, send func(*wire.LogChunk) error) error {
	if _, err := a.authorize(r.Context(), rpc.Token(r), request.Application); err != nil {
		return err
	}
	if err := a.logs(r.Context(), request, send); connect.CodeOf(err) != connect.CodeNotFound {
		return err
	}
	return nil // the caller says which container's are missing
}

func (a api) logList(r *http.Request) (_ any, err error) {
	request := &wire.LogsRequest{Container: wire.Text(mux.Vars(r)["container"], 80), Size: 1}
	if request.Application, _, err = ids.ParseContainer(request.Container); err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	var files []object
	err = a.readLogs(r, request, func(c *wire.LogChunk) error {
		files = append(files, object{"fileName": c.File, "fileSize": c.Length, "lastModifiedTime": time.UnixMilli(c.Modified).Format(time.RubyDate)})
		return nil
	})
	if err == nil && files == nil {
		err = rpc.Errorf(connect.CodeNotFound, "this node has no logs of %s", request.Container)
	}
	return object{"containerLogsInfo": object{"containerId": request.Container, "nodeId": a.Address, "logAggregationType": "LOCAL", "containerLogInfo": files}}, err
}

func (a api) log(w http.ResponseWriter, r *http.Request) {
	daemon.ReplyLog(w, r, func(request *wire.LogsRequest, send func(*wire.LogChunk) error) error {
		var frame wire.LogFrame
		err := a.readLogs(r, request, func(c *wire.LogChunk) error {
			head := frame.Before(c.Container, a.Address, c.File, c.Length, time.UnixMilli(c.Modified))
			return send(&wire.LogChunk{Length: c.Length, Data: append([]byte(head), c.Data...)})
		})
		if foot := frame.End(); err == nil && foot != "" {
			err = send(&wire.LogChunk{Data: []byte(foot)})
		}
		return err
	})
}
