// @ts-check
// The shapes that the pages read from the REST API. Only the type checker loads this.

/** @typedef {{user: string, role: string, expires: number}} Caller */

/**
 * @typedef {{id: string, user: string, name: string, queue: string, state: string, finalStatus: string, progress: number,
 *   diagnostics: string, applicationType: string, applicationTags: string, startedTime: number, launchTime: number,
 *   finishedTime: number, elapsedTime: number, allocatedMB: number, allocatedVCores: number, runningContainers: number,
 *   queuePath: string, priority: number, numNonAMContainerPreempted: number, numAMContainerPreempted: number, access?: string,
 *   timeouts?: {timeout: {remainingTimeInSeconds: number}[]}, limited?: string, waiting?: string, warnings?: string[], driver?: string, submitted?: string[]}} App
 */

/** @typedef {Record<'reading' | 'mapping' | 'spilling' | 'fetching' | 'reducing' | 'writing', number>} StageTimes */

/**
 * A job has no figures until its master has reported.
 * @typedef {{id: string, stageTimes?: StageTimes}
 *   & Record<`${'map' | 'reduce'}${'Progress' | 'sTotal' | 'sCompleted' | 'sRunning'}`, number>
 *   & Record<`${'failed' | 'killed'}${'Map' | 'Reduce'}Attempts` | `avg${'Map' | 'Reduce'}Time`, number>} Job
 */

/**
 * @typedef {{id: string, type: string, state: string, status: string, progress: number, startTime: number, finishTime: number,
 *   elapsedTime: number, nodeId: string, assignedContainerId: string, diagnostics: string, stderrTail?: string,
 *   speculative: boolean, stageTimes: StageTimes}} Attempt
 */

/** @typedef {{id: number, appAttemptId: string, startTime: number, finishedTime: number, containerId: string, nodeId: string, diagnostics: string}} Master */
/** @typedef {{container: string, label: string, node: string, file: string, size: number, modified: number}} Log */
/** @typedef {{id: string, type: string, state: string, start: number, end: number, attempts: number}} Span */
/** @typedef {{start: number, end: number, omitted: number, nodes: {node: string, lanes: Span[][]}[]}} Timeline */

/**
 * @typedef {{reducers: number, finished: number, records: number, reducersPerBar: number,
 *   bars: {reducer: number, records: number, bytes: number}[], largestGroups: {key: string, records: number, reducer: number}[]}} Skew
 */

/** @typedef {{name: string, displayName: string, value: number, mapCounterValue: number, reduceCounterValue: number, totalCounterValue: number}} Counter */
/** @typedef {{counterGroupName: string, displayName: string, counter: Counter[]}} CounterGroup */

/**
 * @typedef {{id: string, state: string, version: string, healthReport: string, lastHealthUpdate: number, numContainers: number,
 *   usedMemoryMB: number, availMemoryMB: number, usedVirtualCores: number, availableVirtualCores: number,
 *   memoryLimit: string, cpuLimit: string}} ClusterNode
 */

/** @typedef {{id: string, address: string, role: string, up: boolean, version: string}} Manager */

/** @typedef {{memory: number, vCores: number}} Resource */
/** @typedef {{resourcesUsed: Resource, resourcesPending: Resource, numActiveApplications: number, numPendingApplications: number}} Usage */

/**
 * @typedef {Usage & {queueName: string, queuePath: string, state: string, usedCapacity: number, absoluteUsedCapacity: number, absoluteCapacity: number,
 *   absoluteMaxCapacity: number, minEffectiveCapacity: Resource, maxEffectiveCapacity: Resource, preemptedContainers: number,
 *   queues?: {queue: Queue[]}, users?: {user?: (Usage & {username: string, userResourceLimit: Resource})[]}}} Queue
 */

/** @typedef {{title: string, body: import('./dom.js').Child, refresh: number}} Page A page is loaded again after refresh milliseconds. */

/** @typedef {{app: App, job: string, caller: Caller, owned: boolean}} Subject The application that a page is about; job is empty unless it is one. */

export {};
