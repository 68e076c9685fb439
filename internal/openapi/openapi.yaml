# The package's comment lists what is left out here, and filled in before this is served.
openapi: 3.0.3
info:
  title: Bobbin
  version: v1
  description: >-
    YARN's and MapReduce's REST APIs, and Bobbin's own under /ws/v1/bobbin. Paths under /ws/v1/node are on a node
    manager's web port, /healthz and /metrics on every daemon's, and the rest on any resource manager's.
    Times are in milliseconds since 1970, and 0 until they come. An empty list of YARN's has no inner name.
security: [{bearer: []}, {basic: []}]

paths:
  /healthz:
    get:
      summary: Whether this daemon is healthy
      security: []
      reply: Health
      responses: {"503": {description: It is not, content: {application/json: {schema: Health}}}}
    head: {summary: The same with no body, security: [], responses: {"200": {description: It is}, "503": {description: It is not}}}
  /metrics:
    get: {summary: Prometheus's metrics, responses: {"200": {description: OK, content: &text {text/plain: {schema: string}}}}}

  /ws/v1/cluster: &clusterInfo
    get: {summary: This resource manager, reply: {properties: {clusterInfo: ClusterInfo}}}
  /ws/v1/cluster/info: *clusterInfo
  /ws/v1/cluster/metrics:
    get: {summary: The cluster in figures, reply: {properties: {clusterMetrics: ClusterMetrics}}}
  /ws/v1/cluster/scheduler:
    get: {summary: The root queue and all under it, reply: {properties: {scheduler: {properties: {schedulerInfo: Queue}}}}}
  /ws/v1/cluster/nodes:
    get: {summary: Nodes, parameters: states, reply: {properties: {nodes: {optional: {node: {items: Node}}}}}}
  /ws/v1/cluster/nodes/{node}:
    get: {summary: A node, reply: {properties: {node: Node}}}
  /ws/v1/cluster/appstatistics:
    get:
      summary: How many applications are in each state
      parameters: states applicationTypes
      reply: {properties: {appStatInfo: {properties: {statItem: {items: {properties: {state: string, type: string, count: integer}}}}}}}
  /ws/v1/cluster/apps:
    get:
      summary: Applications, the oldest first
      parameters: >-
        states state finalStatus user name queue applicationTypes applicationTags
        startedTimeBegin startedTimeEnd finishedTimeBegin finishedTimeEnd limit deSelects
      reply: {properties: {apps: {optional: {app: {items: App}}}}}
    post:
      summary: Runs a command once, in a container
      requestBody: {required: true, content: {application/json: {schema: Submission}}}
      responses: {"202": {description: Submitted, headers: &location {Location: {required: true, schema: string}}}}
  /ws/v1/cluster/apps/new-application:
    post: {summary: An ID to submit under, reply: {properties: {application-id: string, maximum-resource-capability: Resource}}}
  /ws/v1/cluster/apps/{app}:
    get: {summary: An application, parameters: deSelects, reply: {properties: {app: App}}}
  /ws/v1/cluster/apps/{app}/state:
    get: {summary: Its state, reply: {properties: {state: AppState}}}
    put:
      summary: Kills it, unless it has ended
      requestBody: &kill {required: true, content: {application/json: {schema: {properties: {state: string}, optional: {diagnostics: string}}}}}
      reply: {properties: {state: AppState}}
  /ws/v1/cluster/apps/{app}/queue:
    get: {summary: Its queue, reply: AppQueue}
    put: {summary: Moves it, requestBody: {required: true, content: {application/json: {schema: AppQueue}}}, reply: AppQueue}
  /ws/v1/cluster/apps/{app}/priority:
    get: {summary: Its priority, reply: AppPriority}
    put:
      summary: Changes it, to no more than the caller may have
      requestBody: {required: true, content: {application/json: {schema: AppPriority}}}
      reply: AppPriority
  /ws/v1/cluster/apps/{app}/timeout:
    put:
      summary: Changes when it is killed, to no later than its queue allows
      requestBody: {required: true, content: {application/json: {schema: {properties: {timeout: {properties: {type: string, expiryTime: string}}}}}}}
      reply: {properties: {timeout: Timeout}}
  /ws/v1/cluster/apps/{app}/timeouts:
    get: {summary: Its time limits, reply: {properties: {timeouts: Timeouts}}}
  /ws/v1/cluster/apps/{app}/timeouts/{timeout}:
    get: {summary: One time limit, reply: {properties: {timeout: Timeout}}}
  /ws/v1/cluster/apps/{app}/appattempts:
    get: {summary: Its masters, reply: {properties: {appAttempts: {optional: {appAttempt: {items: AppAttempt}}}}}}
  /ws/v1/cluster/apps/{app}/appattempts/{appattempt}:
    get: {summary: One of its masters, reply: AppAttemptReport}
  /ws/v1/cluster/apps/{app}/appattempts/{appattempt}/containers:
    get: {summary: The containers that it holds now, reply: {properties: {containers: {optional: {container: {items: Container}}}}}}
  /ws/v1/cluster/apps/{app}/appattempts/{appattempt}/containers/{container}:
    get: {summary: One of them, reply: {properties: {container: Container}}}

  /ws/v1/history: &historyInfo
    get: {summary: When the cluster was founded, reply: {properties: {historyInfo: {properties: {startedOn: integer}}}}}
  /ws/v1/history/info: *historyInfo
  /ws/v1/history/mapreduce/jobs: &jobs
    get:
      summary: Jobs, the oldest first
      parameters: state user name queue startedTimeBegin startedTimeEnd finishedTimeBegin finishedTimeEnd limit
      reply: {properties: {jobs: {optional: {job: {items: Job}}}}}
  /ws/v1/history/mapreduce/jobs/{job}: &job
    get: {summary: A job, reply: {properties: {job: Job}}}
  /ws/v1/history/mapreduce/jobs/{job}/jobattempts: &jobAttempts
    get: {summary: Its masters, reply: {properties: {jobAttempts: {optional: {jobAttempt: {items: AppAttempt}}}}}}
  /ws/v1/history/mapreduce/jobs/{job}/counters: &jobCounters
    get: {summary: Its counters, reply: {properties: {jobCounters: {properties: {id: string, counterGroup: {items: JobCounterGroup}}}}}}
  /ws/v1/history/mapreduce/jobs/{job}/conf: &conf
    get: {summary: Its settings that are not defaults, reply: {properties: {conf: {properties: {path: string, property: {items: Setting}}}}}}
  /ws/v1/history/mapreduce/jobs/{job}/tasks: &tasks
    get: {summary: Its tasks, parameters: type, reply: {properties: {tasks: {optional: {task: {items: Task}}}}}}
  /ws/v1/history/mapreduce/jobs/{job}/tasks/{task}: &task
    get: {summary: A task, reply: {properties: {task: Task}}}
  /ws/v1/history/mapreduce/jobs/{job}/tasks/{task}/counters: &taskCounters
    get: {summary: Its counters, reply: {properties: {jobTaskCounters: {properties: {id: string, taskCounterGroup: {items: CounterGroup}}}}}}
  /ws/v1/history/mapreduce/jobs/{job}/tasks/{task}/attempts: &attempts
    get: {summary: Its attempts, reply: {properties: {taskAttempts: {optional: {taskAttempt: {items: TaskAttempt}}}}}}
  /ws/v1/history/mapreduce/jobs/{job}/tasks/{task}/attempts/{attempt}: &attempt
    get: {summary: An attempt, reply: {properties: {taskAttempt: TaskAttempt}}}
  /ws/v1/history/mapreduce/jobs/{job}/tasks/{task}/attempts/{attempt}/counters: &attemptCounters
    get:
      summary: Its counters
      reply: {properties: {jobTaskAttemptCounters: {properties: {id: string, taskAttemptCounterGroup: {items: CounterGroup}}}}}
  /ws/v1/history/mapreduce/jobs/{job}/tasks/{task}/attempts/{attempt}/state: &attemptState
    get: {summary: Its state, reply: {properties: {state: AttemptState}}}
    put: {summary: "Kills it if it runs, and its task runs again", requestBody: *kill, reply: {properties: {state: AttemptState}}}

  /proxy/{app}/ws/v1/mapreduce: &masterInfo
    get:
      summary: A job's application
      reply: {properties: {info: {properties: {appId: string, name: string, user: string, startedOn: integer, elapsedTime: integer}}}}
  /proxy/{app}/ws/v1/mapreduce/info: *masterInfo
  /proxy/{app}/ws/v1/mapreduce/jobs: *jobs
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}: *job
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}/jobattempts: *jobAttempts
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}/counters: *jobCounters
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}/conf: *conf
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}/tasks: *tasks
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}/tasks/{task}: *task
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}/tasks/{task}/counters: *taskCounters
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}/tasks/{task}/attempts: *attempts
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}/tasks/{task}/attempts/{attempt}: *attempt
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}/tasks/{task}/attempts/{attempt}/counters: *attemptCounters
  /proxy/{app}/ws/v1/mapreduce/jobs/{job}/tasks/{task}/attempts/{attempt}/state: *attemptState

  /ws/v1/bobbin/openapi.json:
    get: {summary: This document, reply: {properties: {openapi: string}, additionalProperties: true}}
  /ws/v1/bobbin/caller:
    get: {summary: Whose the token is, reply: {properties: {user: string, role: {enum: [admin, user, viewer]}, expires: integer}}}
  /ws/v1/bobbin/managers:
    get:
      summary: The resource managers
      reply: {properties: {managers: {items: {properties: {id: string, address: string, role: string, up: boolean, version: string}}}}}
  /ws/v1/bobbin/audit:
    get:
      summary: The latest records of the audit log, the oldest first
      parameters: user target since pageSize
      reply: {properties: {records: {items: AuditRecord}}}
  /ws/v1/bobbin/prometheus/nodes:
    get:
      summary: The nodes, for Prometheus's HTTP service discovery
      reply: {items: {properties: {targets: {items: string}, labels: {properties: {__scheme__: string, node: string}}}}}
  /ws/v1/bobbin/apps:
    get:
      summary: A page of applications, the newest first
      parameters: >-
        search offset pageSize states state finalStatus user name queue applicationTypes applicationTags
        startedTimeBegin startedTimeEnd finishedTimeBegin finishedTimeEnd
      reply: {properties: {total: integer, apps: {items: App}}}
  /ws/v1/bobbin/apps/{app}/waiting:
    get: {summary: "Why it can do no work, or nothing if it can", reply: {properties: {waiting: string}}}
  /ws/v1/bobbin/apps/{app}/events:
    get:
      summary: Its progress, until it ends
      responses:
        "200":
          description: &events Server-sent events. The data of progress and of end is an Event, and that of interrupted an Interruption.
          content: &stream {text/event-stream: {schema: string}}
  /ws/v1/bobbin/apps/{app}/logs:
    get: {summary: The first 1000 of its logs, reply: Logs}
  /ws/v1/bobbin/containers/{container}/logs/{file}:
    get:
      summary: A log's bytes
      parameters: size
      responses:
        "200": &log {description: OK, headers: {Bobbin-Log-Length: {description: The whole log's, required: true, schema: integer}}, content: *text}
  /ws/v1/bobbin/files:
    post:
      summary: Stores a file, to be named in a submission's local-resources
      parameters: fileName
      requestBody: {required: true, content: {application/octet-stream: {schema: &bytes {type: string, format: binary}}}}
      reply: {properties: {resource: string}}
  /ws/v1/bobbin/jobs:
    post:
      summary: Runs a job's driver in a container
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              properties: {job: {<<: *bytes, description: "A built-in job's name, or an executable as a file"}}
              optional:
                arg: {items: string, description: "The job's arguments, in order"}
                name: string
                queue: {type: string, description: "The driver's, and that of its jobs unless they name one"}
                key: {type: string, description: "While one with this key runs or has succeeded, it is given instead"}
                memory: {type: integer, description: The driver's MB, default: 128}
      responses:
        "200": {description: *events, headers: *location, content: *stream}
        "202":
          description: Submitted, if text/event-stream was not asked for
          headers: *location
          content: {application/json: {schema: {properties: {application-id: string}}}}
  /ws/v1/bobbin/jobs/{job}/attempts:
    get:
      summary: A page of a job's task attempts
      parameters: type state order offset pageSize
      reply: {properties: {total: integer, attempts: {items: TaskAttempt}}}
  /ws/v1/bobbin/jobs/{job}/timeline:
    get: {summary: Its attempts by node and time, reply: Timeline}
  /ws/v1/bobbin/jobs/{job}/skew:
    get: {summary: The input of its reducers, reply: Skew}

  /ws/v1/node: &nodeInfo
    get: {summary: This node, reply: {properties: {nodeInfo: NodeInfo}}}
  /ws/v1/node/info: *nodeInfo
  /ws/v1/node/apps:
    get: {summary: The unfinished applications that it has served, parameters: state user, reply: {properties: {apps: {optional: {app: {items: NodeApp}}}}}}
  /ws/v1/node/apps/{app}:
    get: {summary: One of them, reply: {properties: {app: NodeApp}}}
  /ws/v1/node/containers:
    get: {summary: Its containers, reply: {properties: {containers: {optional: {container: {items: NodeContainer}}}}}}
  /ws/v1/node/containers/{container}:
    get: {summary: One of them, reply: {properties: {container: NodeContainer}}}
  /ws/v1/node/containers/{container}/logs:
    get: {summary: A container's logs, reply: {properties: {containerLogsInfo: NodeLogs}}}
  /ws/v1/node/containers/{container}/logs/{file}: &nodeLog
    get: {summary: A log in YARN's frame, parameters: size, responses: {"200": *log}}
  /ws/v1/node/containerlogs/{container}/{file}: *nodeLog

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: The token is the password.}
  responses:
    Error: {description: A refusal, content: {application/json: {schema: Error}}}

  parameters:
    app: {in: path, example: application_1700000000000_0007}
    appattempt: {in: path, example: appattempt_1700000000000_0007_000001}
    container: {in: path, example: container_1700000000000_0007_01_000002}
    job: {in: path, example: job_1700000000000_0007}
    task: {in: path, example: task_1700000000000_0007_m_000000}
    attempt: {in: path, example: attempt_1700000000000_0007_m_000000_0}
    node: {in: path, description: HOST:PORT}
    file: {in: path, schema: {enum: [stdout, stderr]}}
    timeout: {in: path, schema: {enum: [LIFETIME]}}
    states: &list {description: "Any of these, joined by commas, in any case"}
    state: *list
    finalStatus: *list
    applicationTypes: *list
    applicationTags: *list
    deSelects: {description: "Fields to leave out, joined by commas"}
    user: &exact {description: An exact match}
    name: *exact
    queue: {description: "A queue's name or path, which covers those under it"}
    target: *exact
    startedTimeBegin: &bound {description: Inclusive, schema: {type: integer, format: int64, minimum: 0}}
    startedTimeEnd: *bound
    finishedTimeBegin: *bound
    finishedTimeEnd: *bound
    since: *bound
    limit: {description: Keeps the latest that match, schema: {type: integer, minimum: 1}}
    search: {description: "Words, each of which is in the ID, name or user"}
    offset: {schema: {type: integer, minimum: 0}}
    pageSize: {name: limit, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
    type: {schema: {enum: [m, r]}}
    order: {schema: {enum: [id, slowest]}}
    size: {description: "So many of the first bytes, or if negative of the last", schema: integer}
    fileName: {name: name, description: Its suffix gives an archive's format}

  schemas:
    Error: {properties: {RemoteException: {properties: {exception: string, javaClassName: string, message: string}}}}
    Health: {properties: {healthy: boolean, leader: boolean, joined: boolean}}
    Percent: {type: number, minimum: 0, maximum: 100}
    Resource: {properties: {memory: integer, vCores: integer}}
    ClusterInfo:
      properties: {id: integer, startedOn: integer, state: {enum: [STARTED]}, haState: {enum: [ACTIVE, STANDBY]}, rmStateStoreName: string,
        resourceManagerVersion: string}
    ClusterMetrics:
      properties: {appsSubmitted: integer, appsPending: integer, appsRunning: integer, appsCompleted: integer, appsFailed: integer, appsKilled: integer,
        totalMB: integer, allocatedMB: integer, availableMB: integer, pendingMB: integer, reservedMB: integer,
        totalVirtualCores: integer, allocatedVirtualCores: integer, availableVirtualCores: integer, pendingVirtualCores: integer, reservedVirtualCores: integer,
        containersAllocated: integer, containersPending: integer, containersReserved: integer,
        totalNodes: integer, activeNodes: integer, unhealthyNodes: integer, lostNodes: integer, shutdownNodes: integer,
        decommissioningNodes: integer, decommissionedNodes: integer, rebootedNodes: integer}
    Share: {type: number, minimum: 0, description: "In percent. A queue that has borrowed uses over 100 of its guarantee"}
    Partition:
      properties:
        <<: &capacities {capacity: Share, maxCapacity: Share, usedCapacity: Share, absoluteCapacity: Share, absoluteMaxCapacity: Share, absoluteUsedCapacity: Share}
        partitionName: string
    Queue:
      description: A parent has queues, and a leaf the other optional fields. Where there is no limit, a count is 2147483647 and anything else -1.
      properties: {<<: *capacities, queueName: string, queuePath: string, state: {enum: [RUNNING, STOPPED, DRAINING]}, weight: number, orderingPolicyInfo: string,
        resourcesUsed: Resource, resourcesPending: Resource, minEffectiveCapacity: Resource, maxEffectiveCapacity: Resource,
        numApplications: integer, numActiveApplications: integer, numPendingApplications: integer, maxParallelApps: integer,
        allocatedContainers: integer, pendingContainers: integer, reservedContainers: integer, preemptedContainers: integer,
        capacities: {properties: {queueCapacitiesByPartition: {items: Partition}}}}
      optional: {queues: {properties: {queue: {items: Queue}}}, type: {enum: [capacityScheduler, capacitySchedulerLeafQueueInfo]}, maximumAllocation: Resource,
        numContainers: integer, maxApplications: integer, userLimit: number, userLimitFactor: number, defaultPriority: integer,
        configuredMaxAMResourceLimit: number, usedAMResource: Resource, maxApplicationLifetime: integer, defaultApplicationLifetime: integer,
        preemptionDisabled: boolean, users: {optional: {user: {items: QueueUser}}}}
    QueueUser:
      properties: {username: string, userWeight: number, userResourceLimit: Resource, resourcesUsed: Resource, resourcesPending: Resource,
        numActiveApplications: integer, numPendingApplications: integer}
    Node:
      properties: {id: string, nodeHostName: string, nodeHTTPAddress: string, rack: string, version: string, healthReport: string,
        state: {enum: [RUNNING, UNHEALTHY, DECOMMISSIONING, LOST, SHUTDOWN]}, lastHealthUpdate: {type: integer, format: int64, description: When it entered its state},
        numContainers: integer, usedMemoryMB: integer, availMemoryMB: integer, usedVirtualCores: integer, availableVirtualCores: integer,
        memoryLimit: &memoryLimit {type: string, description: "What holds containers to their memory: cgroup v2, cgroup v1, polling or none"},
        cpuLimit: &cpuLimit {type: string, description: "What holds them to their vcores: none, or a version of cgroups with shares or quota"}}

    AuditRecord:
      properties: {version: integer, number: integer, time: {type: string, format: date-time}, action: string, outcome: {enum: [done, denied, refused]}}
      optional: {user: string, token: string, target: string, reason: string, via: {enum: [rpc, rest]}, from: string,
        details: {type: object, additionalProperties: {type: string}}}

    AppState: {enum: [ACCEPTED, RUNNING, FINISHED, FAILED, KILLED]}
    AppQueue: {properties: {queue: string}}
    AppPriority: {properties: {priority: integer}}
    App:
      properties: {id: string, clusterId: integer, user: string, name: string, queue: string, applicationType: string, applicationTags: string, priority: integer,
        queuePath: string, numNonAMContainerPreempted: integer, numAMContainerPreempted: integer,
        state: AppState, finalStatus: {enum: [UNDEFINED, SUCCEEDED, FAILED, KILLED]}, progress: Percent, diagnostics: string,
        startedTime: integer, launchTime: integer, finishedTime: integer, elapsedTime: integer,
        allocatedMB: &held {type: integer, format: int64, description: -1 once it has ended}, allocatedVCores: *held, runningContainers: *held,
        trackingUI: {enum: [ApplicationMaster, History]}, trackingUrl: string, unmanagedApplication: boolean, logAggregationStatus: {enum: [DISABLED]}}
      optional:
        amContainerLogs: string
        timeouts: Timeouts
        waiting: {type: string, description: Why it can do no work}
        limited: {type: string, description: "Why it gets no more containers, if it has some and wants more"}
        access: {enum: [see, read, control], description: "When one is asked for: whether the caller may also read its logs, or also kill and move it"}
        warnings: {items: string}
        driver: {type: string, description: The application that submitted it}
        submitted: {items: string, description: What a driver has submitted}
    Timeouts: {properties: {timeout: {items: Timeout}}}
    Timeout: {properties: {type: {enum: [LIFETIME]}, expiryTime: {type: string, description: "UNLIMITED, or such as 2027-01-02T10:00:00.000+0000"}, remainingTimeInSeconds: integer}}
    AppAttempt:
      properties: {id: integer, appAttemptId: string, startTime: integer, finishedTime: integer, containerId: string, nodeId: string, nodeHttpAddress: string,
        logsLink: string, diagnostics: string}
    AppAttemptReport:
      properties: {appAttemptId: string, appAttemptState: {enum: [LAUNCHED, RUNNING, FINISHED, FAILED, KILLED]}, host: string, amContainerId: string,
        trackingUrl: string, diagnosticsInfo: string}
    Container:
      properties: {containerId: string, containerState: {enum: [RUNNING]}, assignedNodeId: string, nodeId: string, nodeHttpAddress: string, logUrl: string,
        allocatedMB: integer, allocatedVCores: integer, priority: integer, containerExitStatus: integer, diagnosticsInfo: string,
        startedTime: integer, finishedTime: integer, elapsedTime: integer}
    Strings: {oneOf: [string, {items: string}]}
    Submission:
      description: YARN's other fields are ignored. Numbers and booleans may be in quotes, and an entry may stand for a list of one.
      additionalProperties: true
      properties:
        application-id: string
        am-container-spec:
          additionalProperties: true
          properties: {commands: {properties: {command: Strings}}}
          optional:
            environment: {optional: {entry: {items: {properties: {key: string, value: string}}}}}
            local-resources: {optional: {entry: {items: {properties: {key: string, value: LocalResource}}}}}
      optional: {application-name: string, application-type: string, queue: string, priority: integer, application-tags: {optional: {tag: Strings}},
        max-app-attempts: {type: integer, minimum: 1, maximum: 100, default: 1},
        resource: {optional: {memory: {type: integer, default: 1024}, vCores: {type: integer, default: 1}}}}
    LocalResource: {properties: {resource: string}, optional: {type: {enum: [FILE, ARCHIVE]}}, additionalProperties: true}

    StageTimes:
      description: Milliseconds in each stage
      properties: {reading: number, mapping: number, spilling: number, fetching: number, reducing: number, writing: number}
    Job:
      description: The counts of tasks are absent before its master reports, and from a list once it has ended.
      properties: {id: string, name: string, user: string, queue: string, state: {enum: [NEW, RUNNING, SUCCEEDED, FAILED, KILLED]}, diagnostics: string,
        submitTime: integer, startTime: integer, finishTime: integer, elapsedTime: integer, uberized: boolean}
      optional: {stageTimes: StageTimes,
        mapProgress: Percent, mapsTotal: integer, mapsCompleted: integer, mapsRunning: integer, mapsPending: integer, avgMapTime: integer,
        reduceProgress: Percent, reducesTotal: integer, reducesCompleted: integer, reducesRunning: integer, reducesPending: integer, avgReduceTime: integer,
        runningMapAttempts: integer, successfulMapAttempts: integer, failedMapAttempts: integer, killedMapAttempts: integer,
        runningReduceAttempts: integer, successfulReduceAttempts: integer, failedReduceAttempts: integer, killedReduceAttempts: integer}
    JobCounterGroup:
      properties: {counterGroupName: string, displayName: string, counter: {items: {properties: {
        name: string, displayName: string, totalCounterValue: integer, mapCounterValue: integer, reduceCounterValue: integer}}}}
    CounterGroup:
      properties: {counterGroupName: string, displayName: string, counter: {items: {properties: {name: string, displayName: string, value: integer}}}}
    Setting: {properties: {name: string, value: string, source: {items: string}}}
    TaskType: {enum: [MAP, REDUCE]}
    AttemptState: {enum: [RUNNING, SUCCEEDED, FAILED, KILLED]}
    Task:
      properties:
        <<: &run {id: string, type: TaskType, progress: Percent, startTime: integer, finishTime: integer, elapsedTime: integer}
        state: {enum: [SCHEDULED, RUNNING, SUCCEEDED, FAILED, KILLED]}
        successfulAttempt: string
    TaskAttempt:
      properties: {<<: *run, state: AttemptState, status: string, rack: string, nodeId: string, nodeHttpAddress: string, assignedContainerId: string,
        diagnostics: string, speculative: boolean, stageTimes: StageTimes}
      optional: {stderrTail: string,
        shuffleFinishTime: integer, mergeFinishTime: integer, elapsedShuffleTime: integer, elapsedMergeTime: integer, elapsedReduceTime: integer}

    Event: {description: A driver's job is its latest., properties: {app: App}, optional: {job: Job}}
    Interruption: {properties: {message: string}}
    Logs:
      properties:
        logs: {items: {properties: {container: string, label: string, node: string, file: string, size: integer, modified: integer}}}
        missing: {items: {properties: {node: string, reason: string}}}
        more: boolean
    Timeline:
      properties: {start: integer, end: integer, omitted: integer, nodes: {items: {properties: {node: string, lanes: {items: {items: Span}}}}}}
    Span:
      description: An attempt, or some short ones that follow each other
      properties: {id: string, type: TaskType, state: AttemptState, start: integer, end: integer, attempts: integer}
    Skew:
      properties: {reducers: integer, finished: integer, records: integer, reducersPerBar: integer,
        bars: {items: {properties: {reducer: integer, records: integer, bytes: integer}}},
        largestGroups: {items: {properties: {key: string, records: integer, reducer: integer}}}}

    NodeInfo:
      properties: {id: string, nodeHostName: string, nodeHealthy: boolean, healthReport: string, nmStartupTime: integer, nodeManagerVersion: string,
        totalPmemAllocatedContainersMB: integer, totalVCoresAllocatedContainers: integer, pmemCheckEnabled: boolean, vmemCheckEnabled: boolean,
        memoryLimit: *memoryLimit, cpuLimit: *cpuLimit}
    NodeApp: {properties: {id: string, state: {enum: [RUNNING]}, user: string}, optional: {containerids: {items: string}}}
    NodeContainer:
      properties: {id: string, state: {enum: [RUNNING, DONE]}, exitCode: integer, user: string, nodeId: string, executionType: string,
        totalMemoryNeededMB: integer, totalVCoresNeeded: integer, containerLogsLink: string, containerLogFiles: {items: string}}
    NodeLogs:
      properties: {containerId: string, nodeId: string, logAggregationType: {enum: [LOCAL]},
        containerLogInfo: {items: {properties: {fileName: string, fileSize: integer, lastModifiedTime: string}}}}
