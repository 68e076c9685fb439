// @ts-check
// A job's task attempts, as a list and one at a time.
/** @import {Attempt, Subject} from '../types.js' */

import { attemptPath, chosen, logPath, offset } from '../address.js';
import { get, jobs, own } from '../api.js';
import { stageBar, stageChart, stageKey } from '../charts/stages.js';
import { h } from '../dom.js';
import { attemptName, duration, percent, time } from '../format.js';
import { badge, card, choices, command, empty, facts, link, notice, output, padded, pager, table, toolbar } from '../parts.js';
import { attemptCounters } from './counters.js';

const size = 50;
const types = { '': 'All', m: 'Maps', r: 'Reduces' };
const states = { '': 'Any', running: 'Running', succeeded: 'Succeeded', failed: 'Failed', killed: 'Killed' };
const orders = { '': 'By task', slowest: 'Slowest first' };

/** @param {Attempt} a */
const doing = (a) => a.state === 'RUNNING' && `${percent(a.progress)} ${a.status}`;

/** @param {Subject} subject */
export async function attemptsTab({ job, owned }) {
  const from = offset(size);
  /** @type {{attempts: Attempt[], total: number}} */
  const { attempts, total } = await get(`${own}/jobs/${job}/attempts`, {
    type: chosen('type', types), state: chosen('state', states), order: chosen('order', orders), offset: from, limit: size,
  });
  const longest = Math.max(...attempts.map((a) => a.elapsedTime));
  return h('section.card', { key: 'list' },
    toolbar(choices('Phase', 'type', types), choices('State', 'state', states), choices('Order', 'order', orders)),
    attempts.length === 0 ? empty('No attempts match.') : [
      table(attempts, (a) => a.id, [
        ['Attempt', 'main', (a) => [
          link(attemptPath(a.id), attemptName(a.id)), a.speculative && h('span.muted', null, ' speculative'),
          a.diagnostics && h('div.muted.name', null, a.diagnostics.replace(`on ${a.nodeId}: `, '').slice(0, 300)),
        ]],
        ['State', '', (a) => h('div.state', null, badge(a.state), h('span.muted.wide', null, doing(a)))],
        ['Node', 'wide mono muted', (a) => a.nodeId],
        ['Started', 'wider muted', (a) => time(a.startTime)],
        ['Time', 'num', (a) => duration(a.elapsedTime)],
        ['Stages', 'wide', (a) => stageBar(a.stageTimes, a.elapsedTime / longest)],
        [owned ? 'Logs' : '', 'num', (a) => owned && link(logPath(a.assignedContainerId), 'Log')],
      ]),
      h('div.foot.wide', null, stageKey()),
    ],
    pager(from, size, total));
}

/** Why an attempt failed, what it last wrote, and how to run it again. @param {string} cause @param {Attempt} attempt */
export const failureDetails = (cause, attempt) => [
  output((attempt.stderrTail ? cause.split('\nThe end of its standard error:')[0] : cause) || 'No cause was given.', 'Diagnostics'),
  attempt.stderrTail && [h('h3', null, 'The end of its standard error'), output(attempt.stderrTail, 'Standard error')],
  h('h3', null, 'Run it again on your machine'),
  command(`bobbin job -replay ${attempt.id}`),
];

/** Returns the API's path for the attempts of an attempt's task. @param {string} job @param {string} id */
export const attemptsOfTask = (job, id) => `${jobs}/${job}/tasks/${id.replace(/^attempt(.*)_\d+$/, 'task$1')}/attempts`;

/** @param {Subject} subject @param {string} id */
export async function attemptTab({ job, owned }, id) {
  const path = attemptsOfTask(job, id);
  /** @type {[{taskAttempt: Attempt}, {taskAttempts: {taskAttempt: Attempt[]}}, any]} */
  const [{ taskAttempt: a }, { taskAttempts }, counters] = await Promise.all([get(`${path}/${id}`), get(path), owned && get(`${path}/${id}/counters`)]);
  const others = taskAttempts.taskAttempt.filter((other) => other.id !== a.id);
  const failed = a.state === 'FAILED';
  return [
    card(attemptName(a.id), [badge(a.state), owned && h('a.button', { href: logPath(a.assignedContainerId) }, 'Open the log')], padded(facts({
      ID: h('span.mono', null, a.id),
      Node: h('span.mono', null, a.nodeId),
      Started: time(a.startTime),
      Time: duration(a.elapsedTime),
      Progress: doing(a),
      Speculative: a.speculative && 'A second copy of a slow task',
      'Other attempts': others.length > 0 && others.map((other, i) => [i > 0 && ', ', link(attemptPath(other.id), `Attempt ${other.id.split('_').at(-1)} (${other.state.toLowerCase()})`)]),
    }))),
    owned && (failed || a.diagnostics) &&
      notice(failed ? 'bad' : 'plain', failed ? 'Why it failed' : 'Diagnostics', failed ? failureDetails(a.diagnostics, a) : output(a.diagnostics, 'Diagnostics')),
    card('Time by stage', null, padded(stageChart(a.stageTimes))),
    counters && attemptCounters(counters.jobTaskAttemptCounters.taskAttemptCounterGroup),
  ];
}
