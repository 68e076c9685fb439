// @ts-check
// The heading and tabs that all the pages of one application share.
/** @import {Child} from '../dom.js' */
/** @import {App, Caller, Page, Subject} from '../types.js' */

import { appPath } from '../address.js';
import { Refusal, get, yarn } from '../api.js';
import { h } from '../dom.js';
import { appType, duration, memory, plural, time } from '../format.js';
import { empty, facts, link } from '../parts.js';
import { appBadge, isOver, shownID } from './apps.js';
import { confirmKill } from './kill.js';
import { queuePath } from './queues.js';

const tabs = [
  { title: 'Summary', path: '' },
  { title: 'Attempts', path: '/attempts', forJobs: true },
  { title: 'Counters', path: '/counters', forJobs: true, forOwners: true },
  { title: 'Settings', path: '/settings', forJobs: true, forOwners: true },
  { title: 'Logs', path: '/logs', forOwners: true },
];

/**
 * Makes a page of a tab.
 * @param {string} title
 * @param {(subject: Subject, ...parts: string[]) => Promise<Child>} load
 * @returns {(caller: Caller, id: string, ...parts: string[]) => Promise<Page>}
 */
export const application = (title, load) => async (caller, id, ...parts) => {
  /** @type {{app: App}} */
  const { app } = await get(`${yarn}/apps/${id}`);
  const job = app.applicationType === 'MAPREDUCE' ? shownID(app) : '';
  const owned = app.access !== 'see';
  const existing = tabs.filter((tab) => job || !tab.forJobs);
  const open = existing.filter((tab) => owned || !tab.forOwners);
  if (!existing.some((tab) => tab.title === title)) throw new Refusal(404, `${app.id} is not a MapReduce job`);
  const body = open.some((tab) => tab.title === title)
    ? await load({ app, job, caller, owned }, ...parts)
    : h('div.card', null, empty(`${title} are shown only to the owner, to admins and to those whom its queue allows.`));
  return {
    title: `${app.name} · ${title}`,
    refresh: !isOver(app) ? 1000 : Date.now() - app.finishedTime < 15_000 ? 2000 : 30_000, // last words come after the end
    body: [
      heading(app),
      h('nav.tabs', { 'aria-label': 'Views' }, open.map((tab) => h('a', { href: appPath(app.id) + tab.path, 'aria-current': tab.title === title && 'page' }, tab.title))),
      h('div.tab', { key: app.id + title }, body),
    ],
  };
};

/** @param {App} app */
const lifeLeft = (app) => (isOver(app) ? -1 : app.timeouts?.timeout[0].remainingTimeInSeconds ?? -1);

/** @param {App} app */
const heading = (app) =>
  h('header.subject', null,
    h('div.title', null,
      h('h1', null, app.name || app.id), appBadge(app),
      app.access === 'control' && !isOver(app) && h('button.button.danger.kill', { type: 'button', onclick: () => confirmKill(app) }, 'Kill')),
    facts({
      ID: h('span.mono', null, shownID(app)),
      Type: appType(app.applicationType),
      User: app.user,
      Queue: link(queuePath(app.queuePath), app.queue),
      Priority: app.priority > 0 && String(app.priority),
      Submitted: time(app.startedTime),
      Time: duration(app.elapsedTime),
      Holds: app.runningContainers > 0 && `${plural(app.runningContainers, 'container')}, ${memory(app.allocatedMB)}, ${plural(app.allocatedVCores, 'vcore')}`,
      'Killed in': lifeLeft(app) > 0 && duration(1000 * lifeLeft(app)),
      Preempted: app.numNonAMContainerPreempted + app.numAMContainerPreempted > 0 && plural(app.numNonAMContainerPreempted + app.numAMContainerPreempted, 'container'),
      Tags: app.applicationTags,
      Driver: app.driver && link(appPath(app.driver), h('span.mono', null, app.driver)),
    }));
