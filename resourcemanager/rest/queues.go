package rest

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/gorilla/mux"

	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/rpc"
	"github.com/bobbin-mr/bobbin/internal/wire"
)

func resourceOf(s *wire.Size) object {
	return object{"memory": s.GetMemoryMb(), "vCores": s.GetVcores()}
}

// limitOf gives YARN's value for no limit, where Bobbin has 0.
func limitOf[N int32 | int64 | float64](limit, none N) N {
	if limit == 0 {
		return none
	}
	return limit
}

func capacitiesOf(q *wire.QueueStatus) object {
	return object{
		"capacity": q.Capacity, "maxCapacity": q.MaximumCapacity, "usedCapacity": q.UsedCapacity,
		"absoluteCapacity": q.AbsoluteCapacity, "absoluteMaxCapacity": q.AbsoluteMaximumCapacity, "absoluteUsedCapacity": q.AbsoluteUsedCapacity,
	}
}

// queueOf gives a leaf no list of queues, since clients take any list for a parent's.
func queueOf(q *wire.QueueStatus) object {
	partition, u := capacitiesOf(q), q.Usage
	partition["partitionName"] = ""
	view := object{
		"queueName": q.Name, "queuePath": q.Path, "state": q.State, "weight": limitOf(q.Weight, -1), "orderingPolicyInfo": q.OrderingPolicy,
		"capacities": object{"queueCapacitiesByPartition": []object{partition}}, "numApplications": u.GetActiveApplications() + u.GetPendingApplications(),
		"numActiveApplications": u.GetActiveApplications(), "numPendingApplications": u.GetPendingApplications(),
		"allocatedContainers": u.GetContainers(), "pendingContainers": u.GetPendingContainers(), "reservedContainers": u.GetReservedContainers(),
		"resourcesUsed": resourceOf(u.GetUsed()), "resourcesPending": resourceOf(u.GetPending()), "preemptedContainers": q.PreemptedContainers,
		"minEffectiveCapacity": resourceOf(q.Guaranteed), "maxEffectiveCapacity": resourceOf(q.Maximum),
		"maxParallelApps": limitOf(q.MaximumParallelApplications, math.MaxInt32),
	}
	if maps.Copy(view, capacitiesOf(q)); q.MaximumAllocation.GetMemoryMb()+q.MaximumAllocation.GetVcores() > 0 {
		view["maximumAllocation"] = resourceOf(q.MaximumAllocation)
	}
	if len(q.Children) > 0 {
		var children []object
		for _, child := range q.Children {
			children = append(children, queueOf(child))
		}
		view["queues"] = object{"queue": children}
		return view
	}
	var users []object
	for _, user := range q.Users {
		users = append(users, object{
			"username": user.User, "userWeight": user.Weight, "userResourceLimit": resourceOf(user.Limit),
			"resourcesUsed": resourceOf(user.Usage.GetUsed()), "resourcesPending": resourceOf(user.Usage.GetPending()),
			"numActiveApplications": user.Usage.GetActiveApplications(), "numPendingApplications": user.Usage.GetPendingApplications(),
		})
	}
	maps.Copy(view, daemon.List("users", "user", users))
	maps.Copy(view, object{
		"type": "capacitySchedulerLeafQueueInfo", "numContainers": u.GetContainers(), "maxApplications": limitOf(q.MaximumApplications, math.MaxInt32),
		"userLimit": q.MinimumUserLimitPercent, "userLimitFactor": limitOf(q.UserLimitFactor, -1), "defaultPriority": q.DefaultPriority,
		"configuredMaxAMResourceLimit": limitOf(q.MaximumMasterFraction, 1), "usedAMResource": resourceOf(&wire.Size{MemoryMb: u.GetMastersMb()}),
		"maxApplicationLifetime": limitOf(q.MaximumLifetimeSeconds, -1), "defaultApplicationLifetime": limitOf(q.DefaultLifetimeSeconds, -1),
		"preemptionDisabled": q.PreemptionDisabled,
	})
	return view
}

func (a api) scheduler(r *http.Request) (any, error) {
	root, err := a.ListQueues(r.Context(), &wire.Empty{})
	if err != nil {
		return nil, err
	}
	info := queueOf(root)
	info["type"] = "capacityScheduler"
	return object{"scheduler": object{"schedulerInfo": info}}, nil
}

// queryOf is for a request that may filter by queue, which must exist.
func (a api) queryOf(r *http.Request) query {
	q := query{Values: r.URL.Query()}
	if name := q.Get("queue"); name != "" {
		root, err := a.ListQueues(r.Context(), &wire.Empty{})
		if q.err = err; err == nil && !slices.ContainsFunc(root.All(), func(q *wire.QueueStatus) bool { return wire.InQueue(q.Path, name) }) {
			q.err = badRequest("queue: there is no queue %.80q", name)
		}
	}
	return q
}

func queueName(_ *http.Request, s *wire.ApplicationStatus) (any, error) {
	return object{"queue": s.Application.Spec.Queue}, nil
}

func priority(_ *http.Request, s *wire.ApplicationStatus) (any, error) {
	return object{"priority": s.Application.Priority}, nil
}

func (a api) move(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	var wanted struct {
		Queue string `json:"queue"`
	}
	if err := readJSON(r, maxBody, `{"queue":"NAME"}`, &wanted); err != nil {
		return nil, err
	} else if wanted.Queue == "" {
		return nil, badRequest("queue: name the queue to move it to")
	} else if app := s.Application; app.Over() && (wanted.Queue == app.Spec.Queue || wanted.Queue == app.Queue) {
		return queueName(r, s)
	}
	s, err := a.MoveApplication(r.Context(), &wire.MoveRequest{Application: s.Application.Id, Queue: wanted.Queue})
	if err != nil {
		return nil, unchanged(err)
	}
	return queueName(r, s)
}

func (a api) prioritize(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	var wanted struct {
		Priority *loose[int32] `json:"priority"`
	}
	if err := readJSON(r, maxBody, `{"priority":3}`, &wanted); err != nil {
		return nil, err
	} else if wanted.Priority == nil {
		return nil, badRequest("priority: give a number")
	} else if s.Application.Over() && wanted.Priority.value == s.Application.Priority {
		return priority(r, s)
	}
	s, err := a.SetPriority(r.Context(), &wire.PriorityRequest{Application: s.Application.Id, Priority: wanted.Priority.value})
	if err != nil {
		return nil, unchanged(err)
	}
	return priority(r, s)
}

// unchanged makes a conflict of an application that has ended, or that a queue could not hold.
func unchanged(err error) error {
	if code := connect.CodeOf(err); code == wire.CodeOver || code == connect.CodeResourceExhausted {
		return rpc.Errorf(connect.CodeFailedPrecondition, "%s", rpc.Message(err))
	}
	return err
}

const expiryLayout = "2006-01-02T15:04:05.000-0700"

func lifetimeOf(a *wire.Application) object {
	view := object{"type": "LIFETIME", "expiryTime": "UNLIMITED", "remainingTimeInSeconds": -1}
	if expires := time.UnixMilli(a.Expires); a.Expires != 0 {
		view["expiryTime"], view["remainingTimeInSeconds"] = expires.UTC().Format(expiryLayout), 0
		if !a.Over() {
			view["remainingTimeInSeconds"] = max(time.Until(expires)/time.Second, 0)
		}
	}
	return view
}

func timeoutsOf(a *wire.Application) object { return object{"timeout": []object{lifetimeOf(a)}} }

func checkTimeoutType(kind string) error {
	if !strings.EqualFold(kind, "LIFETIME") {
		return badRequest("%.80q is not a type of timeout; the only one is LIFETIME", kind)
	}
	return nil
}

func oneTimeout(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	return object{"timeout": lifetimeOf(s.Application)}, checkTimeoutType(mux.Vars(r)["timeout"])
}

func (a api) setLifetime(r *http.Request, s *wire.ApplicationStatus) (any, error) {
	const example = "2030-01-02T10:00:00.000+0000"
	var wanted struct {
		Timeout struct {
			Type       string `json:"type"`
			ExpiryTime string `json:"expiryTime"`
		} `json:"timeout"`
	}
	if err := readJSON(r, maxBody, `{"timeout":{"type":"LIFETIME","expiryTime":"`+example+`"}}`, &wanted); err != nil {
		return nil, err
	} else if err := checkTimeoutType(wanted.Timeout.Type); err != nil {
		return nil, err
	}
	expires, err := time.Parse(expiryLayout, wanted.Timeout.ExpiryTime)
	if err != nil {
		if expires, err = time.Parse(time.RFC3339, wanted.Timeout.ExpiryTime); err != nil {
			return nil, badRequest("expiryTime: %.80q is not a time such as %s", wanted.Timeout.ExpiryTime, example)
		}
	}
	s, err = a.SetLifetime(r.Context(), &wire.LifetimeRequest{Application: s.Application.Id, End: &wire.LifetimeRequest_Expires{Expires: expires.UnixMilli()}})
	if err != nil {
		return nil, unchanged(err)
	}
	return object{"timeout": lifetimeOf(s.Application)}, nil
}
