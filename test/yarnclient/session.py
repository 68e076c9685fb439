"""Lists, inspects, submits and kills with yarn-api-client.

Usage: BOBBIN_TOKEN=... session.py MANAGER_URL APPLICATION

APPLICATION is the cluster's only job. Its one map has written three records,
and its one reducer has stalled. The cluster has one node.
"""

import os
import sys
import time
from collections.abc import Callable

from yarn_api_client import ApplicationMaster, HistoryServer, NodeManager, ResourceManager
from yarn_api_client.errors import APIError

AUTH = ("", os.environ["BOBBIN_TOKEN"])


def equal(got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def eventually(read: Callable[[], object], want: object) -> None:
    deadline = time.monotonic() + 60
    while (got := read()) != want and time.monotonic() < deadline:
        time.sleep(0.01)
    equal(got, want)


def refused(call: Callable[[], object], status: int) -> None:
    try:
        call()
    except APIError as error:
        equal(f"status: {status}" in str(error) and "RemoteException" in str(error), True)
    else:
        raise AssertionError(f"no error, want {status}")


def id_of(kind: str, app: str, suffix: str = "") -> str:
    return kind + app.removeprefix("application") + suffix


def inspect_cluster(rm: ResourceManager, app: str) -> None:
    equal(rm.cluster_information().data["clusterInfo"]["state"], "STARTED")
    equal(rm.cluster_metrics().data["clusterMetrics"]["activeNodes"], 1)
    partition = rm.cluster_queue_partition(rm.cluster_scheduler_queue("default"), "")
    equal(rm.cluster_scheduler_queue_availability(partition, 100), True)
    equal(rm.cluster_scheduler_queue("absent"), None)

    listed = rm.cluster_applications(
        states=["RUNNING"], final_status="UNDEFINED", queue="default", application_types=["MAPREDUCE"],
        started_time_begin=1, limit=5, de_selects=["resourceRequests"],
    )
    equal([a["id"] for a in listed.data["apps"]["app"]], [app])
    statistics = rm.cluster_application_statistics(["RUNNING"], ["MAPREDUCE"])
    equal(statistics.data["appStatInfo"]["statItem"], [{"state": "RUNNING", "type": "mapreduce", "count": 1}])
    equal(rm.cluster_application(app).data["app"]["name"], "stall")
    equal(rm.cluster_get_application_queue(app).data, {"queue": "default"})
    equal(rm.cluster_get_application_priority(app).data, {"priority": 0})
    equal(rm.cluster_change_application_queue(app, "root.default").data, {"queue": "default"})
    equal(rm.cluster_change_application_priority(app, 3).data, {"priority": 3})
    lifetime = rm.cluster_application_timeout(app, "LIFETIME").data["timeout"]
    equal(rm.cluster_application_timeouts(app).data["timeouts"]["timeout"], [lifetime])

    [attempt] = rm.cluster_application_attempts(app).data["appAttempts"]["appAttempt"]
    attempt_id, master = attempt["appAttemptId"], attempt["containerId"]
    equal(rm.cluster_application_attempt_info(app, attempt_id).data["amContainerId"], master)
    containers = rm.cluster_application_attempt_containers(app, attempt_id).data["containers"]["container"]
    equal(containers[0]["containerId"], master)
    container = rm.cluster_application_attempt_container_info(app, attempt_id, master).data["container"]
    equal(container["containerState"], "RUNNING")
    refused(lambda: rm.cluster_application("application_1_0001"), 404)


def inspect_node(rm: ResourceManager, app: str) -> None:
    [listed] = rm.cluster_nodes(["RUNNING"]).data["nodes"]["node"]
    node = NodeManager(rm.cluster_node(listed["id"]).data["node"]["nodeHTTPAddress"], auth=AUTH)
    equal(node.node_information().data["nodeInfo"]["id"], listed["id"])
    equal(app in [a["id"] for a in node.node_applications(state="RUNNING").data["apps"]["app"]], True)
    master = node.node_application(app).data["app"]["containerids"][0]
    equal(master in [c["id"] for c in node.node_containers().data["containers"]["container"]], True)
    equal(node.node_container(master).data["container"]["state"], "RUNNING")


def inspect_job(api: ApplicationMaster | HistoryServer, app: str, state: str) -> None:
    """The two classes differ in whether their calls begin with the application."""
    job = (app, id_of("job", app)) if isinstance(api, ApplicationMaster) else (id_of("job", app),)
    equal([j["id"] for j in api.jobs(*job[:-1]).data["jobs"]["job"]], [job[-1]])
    equal(api.job(*job).data["job"]["state"], state)
    equal(len(api.job_attempts(*job).data["jobAttempts"]["jobAttempt"]), 1)
    equal("stall.gate" in [p["name"] for p in api.job_conf(*job).data["conf"]["property"]], True)
    mapper, reducer = api.job_tasks(*job).data["tasks"]["task"]
    equal(reducer["state"], state)
    task = (*job, mapper["id"])
    attempt = (*task, api.job_task(*task).data["task"]["successfulAttempt"])
    equal(api.task_attempts(*task).data["taskAttempts"]["taskAttempt"], [api.task_attempt(*attempt).data["taskAttempt"]])
    for groups, field in [
        (api.job_counters(*job).data["jobCounters"]["counterGroup"], "mapCounterValue"),
        (api.task_counters(*task).data["jobTaskCounters"]["taskCounterGroup"], "value"),
        (api.task_attempt_counters(*attempt).data["jobTaskAttemptCounters"]["taskAttemptCounterGroup"], "value"),
    ]:
        equal([c[field] for g in groups for c in g["counter"] if c["name"] == "MAP_OUTPUT_RECORDS"], [3])


def kill_reducer(master: ApplicationMaster, app: str) -> None:
    attempt = app, id_of("job", app), id_of("task", app, "_r_000000"), id_of("attempt", app, "_r_000000_0")
    equal(master.task_attempt_state_kill(*attempt).data, {"state": "KILLED"})
    eventually(lambda: master.task_attempt_state(*attempt).data, {"state": "KILLED"})


def submit(rm: ResourceManager, command: str) -> str:
    app: str = rm.cluster_new_application().data["application-id"]
    rm.cluster_submit_application({
        "application-id": app,
        "application-name": "from Python",
        "application-type": "YARN",
        "resource": {"memory": 256, "vCores": 1},
        "am-container-spec": {
            "commands": {"command": f"{command} 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"},
            "environment": {"entry": [{"key": "TINT", "value": "red"}]},
        },
    })
    return app


def main(url: str, app: str) -> None:
    rm = ResourceManager([url], auth=AUTH)
    master, history = ApplicationMaster(url, auth=AUTH), HistoryServer(url, auth=AUTH)
    refused(HistoryServer(url).jobs, 401)
    inspect_cluster(rm, app)
    inspect_node(rm, app)
    equal(master.application_information(app).data["info"]["appId"], app)
    equal(history.application_information().data["historyInfo"]["startedOn"] > 0, True)
    for api in master, history:
        inspect_job(api, app, "RUNNING")
    kill_reducer(master, app)
    equal(rm.cluster_application_kill(app).data, {"state": "KILLED"})
    for api in master, history:
        inspect_job(api, app, "KILLED")

    quick = submit(rm, "test {{TINT}} = red")
    eventually(lambda: rm.cluster_application(quick).data["app"]["finalStatus"], "SUCCEEDED")
    slow = submit(rm, "sleep 600")
    eventually(lambda: rm.cluster_application_state(slow).data, {"state": "RUNNING"})
    rm.cluster_application_kill(slow)
    killed = rm.cluster_applications(states=["KILLED"], name="from Python")
    equal([a["id"] for a in killed.data["apps"]["app"]], [slow])


if __name__ == "__main__":
    main(*sys.argv[1:])
