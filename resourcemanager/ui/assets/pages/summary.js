// @ts-check
// How an application is doing, and why.
/** @import {App, Attempt, Job, Master, Subject} from '../types.js' */

import { appPath, attemptPath, logPath } from '../address.js';
import { Refusal, get, jobs, orRefusal, own, yarn } from '../api.js';
import { skewCards } from '../charts/skew.js';
import { stageChart } from '../charts/stages.js';
import { timelineCard } from '../charts/timeline.js';
import { h } from '../dom.js';
import { attemptName, count, duration, memory, percent, plural, time } from '../format.js';
import { card, empty, link, meter, notice, output, padded, table, tile } from '../parts.js';
import { appsTable, isOver } from './apps.js';
import { attemptsOfTask, failureDetails } from './attempts.js';

const maxRows = 20;
const replayHint = /\n.*-replay (attempt_\d+_\d+_[mr]_\d+_\d+)$/;

/** @param {Subject} subject */
export async function summaryTab(subject) {
  const { app, job, owned } = subject;
  /** @type {Master[]} */
  const masters = (await get(`${yarn}/apps/${app.id}/appattempts`)).appAttempts.appAttempt ?? [];
  return [
    app.waiting && notice('warn', 'Waiting', h('p', null, app.waiting)),
    app.limited && notice('plain', 'Why it gets no more', h('p', null, app.limited)),
    await (job ? jobSummary(subject) : otherSummary(subject, masters.at(-1))),
    masters.length > 0 && card(app.applicationType === 'DRIVER' ? 'Driver' : 'Application masters', null, mastersTable(masters, owned)),
  ];
}

/** @param {Subject} subject */
async function jobSummary(subject) {
  const { app, job: id, owned } = subject;
  const [{ job }, timeline, skew, culprit] = await Promise.all([
    get(`${jobs}/${id}`), get(`${own}/jobs/${id}/timeline`), get(`${own}/jobs/${id}/skew`), owned && app.finalStatus === 'FAILED' ? findCulprit(subject) : undefined,
  ]);
  return [
    outcome(subject, culprit),
    warnings(app),
    job.stageTimes && h('div.tiles.phases', null, phase(app, job, 'map', 'Map'), phase(app, job, 'reduce', 'Reduce'),
      h('section.tile.double', { 'aria-label': 'Time by stage' }, h('h2', null, 'Time by stage, over the attempts that have ended'), stageChart(job.stageTimes))),
    timelineCard(timeline),
    skewCards(skew, owned),
  ];
}

/** Returns the attempt that a failed job's diagnostics say to replay. @param {Subject} subject @returns {Promise<Attempt | undefined>} */
async function findCulprit({ app, job }) {
  const id = replayHint.exec(app.diagnostics)?.[1];
  if (!id || attemptPath(id) !== `${appPath(app.id)}/attempts/${id}`) return undefined;
  return (await orRefusal(get(`${attemptsOfTask(job, id)}/${id}`))).taskAttempt;
}

/** @param {Subject} subject @param {Attempt} [culprit] */
function outcome({ app, owned }, culprit) {
  const failed = app.finalStatus === 'FAILED';
  if (!failed && (!app.diagnostics || app.diagnostics === app.waiting)) return null;
  if (!owned) return notice('plain', 'Why it failed', h('p', null, 'The cause is shown only to the owner and to admins.'));
  return notice(failed ? 'bad' : 'plain', failed ? 'Why it failed' : app.finalStatus === 'KILLED' ? 'Why it was killed' : 'Diagnostics',
    culprit ? failureDetails(app.diagnostics.replace(replayHint, ''), culprit) : output(app.diagnostics || 'No cause was given.', 'Diagnostics'),
    failed && h('p.actions', null,
      h('a.button', { href: culprit ? logPath(culprit.assignedContainerId) : `${appPath(app.id)}/logs` }, 'Open the log'),
      culprit && h('a.button', { href: attemptPath(culprit.id) }, attemptName(culprit.id))));
}

/** Leaves out the lines about failed attempts, which the tiles count and link to. @param {App} app */
function warnings(app) {
  const lines = app.warnings?.filter((text) => !text.startsWith('Task Id : ')) ?? [];
  return lines.length > 0 && notice('warn', 'Warnings', lines.slice(-maxRows).map((text) => h('p', null, text)));
}

/** @param {App} app @param {Job} job @param {'map' | 'reduce'} name @param {'Map' | 'Reduce'} title */
function phase(app, job, name, title) {
  const [total, progress, running, mean] = [job[`${name}sTotal`], job[`${name}Progress`], job[`${name}sRunning`], job[`avg${title}Time`]];
  /** @param {'failed' | 'killed'} state */
  const lost = (state) => job[`${state}${title}Attempts`] > 0 &&
    h('a', { class: state, href: `${appPath(app.id)}/attempts?type=${name[0]}&state=${state}` }, `${count(job[`${state}${title}Attempts`])} ${state}`);
  const notes = [running > 0 && `${count(running)} running`, mean > 0 && `${duration(mean)} on average`, lost('failed'), lost('killed')].filter(Boolean);
  if (!total) return tile(title, '–', '', meter(0, `${title} progress`), h('p.muted', null, 'No tasks'));
  return tile(title, percent(progress), `${count(job[`${name}sCompleted`])} of ${plural(total, 'task')}`, meter(progress, `${title} progress`, name),
    h('p.muted', null, notes.length ? notes.map((note, i) => [i > 0 && ' · ', note]) : isOver(app) ? 'None finished' : 'None running'));
}

/** @param {Subject} subject @param {Master} [master] */
async function otherSummary(subject, master) {
  const { app, owned } = subject;
  const submitted = app.submitted ?? [];
  const [children, live] = await Promise.all([
    Promise.all(submitted.slice(-maxRows).reverse().map((id) => orRefusal(get(`${yarn}/apps/${id}`)))),
    master && !isOver(app) && get(`${yarn}/apps/${app.id}/appattempts/${master.appAttemptId}/containers`),
  ]);
  const kept = children.filter((child) => !(child instanceof Refusal)).map((child) => child.app);
  const driver = app.applicationType === 'DRIVER';
  return [
    outcome(subject),
    warnings(app),
    !isOver(app) && !driver && card('Progress', percent(app.progress), padded(meter(app.progress, 'Progress'))),
    driver && card('Jobs that it submitted', submitted.length > kept.length && `${kept.length} of ${count(submitted.length)}`, kept.length ? appsTable(kept) : empty('None to show.')),
    live && containersCard(live.containers.container ?? [], owned),
  ];
}

/** @param {{containerId: string, nodeId: string, allocatedMB: number, allocatedVCores: number, elapsedTime: number}[]} containers @param {boolean} owned */
const containersCard = (containers, owned) =>
  containers.length > 0 && card('Running containers', containers.length > maxRows && `The first ${maxRows} of ${count(containers.length)}`,
    table(containers.slice(0, maxRows), (c) => c.containerId, [
      ['Container', 'main mono', (c) => [h('span.wide', null, c.containerId.replace(/\d+_\d+$/, '')), c.containerId.split('_').slice(-2).join('_')]],
      ['Node', 'wide mono', (c) => c.nodeId],
      ['Memory', 'num wide', (c) => memory(c.allocatedMB)],
      ['Vcores', 'num wide', (c) => count(c.allocatedVCores)],
      ['Time', 'num', (c) => duration(c.elapsedTime)],
      [owned ? 'Logs' : '', 'num', (c) => owned && link(logPath(c.containerId), 'Log')],
    ]));

/** @param {Master[]} masters @param {boolean} owned */
const mastersTable = (masters, owned) =>
  table(masters, (m) => m.id, [
    ['Attempt', '', (m) => m.id],
    ['Node', 'main', (m) => [h('div.mono', null, m.nodeId), m.diagnostics && h('div.muted.lines', null, m.diagnostics)]],
    ['Started', 'wide muted', (m) => time(m.startTime)],
    ['Ended', 'wide muted', (m) => time(m.finishedTime)],
    [owned ? 'Logs' : '', 'num', (m) => owned && link(logPath(m.containerId), 'Log')],
  ]);
