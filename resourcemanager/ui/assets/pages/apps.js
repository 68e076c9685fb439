// @ts-check
// The list of jobs and other applications.
/** @import {App, Page} from '../types.js' */

import { appPath, chosen, offset, parameter } from '../address.js';
import { get, own } from '../api.js';
import { h } from '../dom.js';
import { appType, count, duration, time } from '../format.js';
import { badge, choices, empty, gauge, pager, searchBox, table, toolbar } from '../parts.js';

const size = 25;
const states = { '': 'All', active: 'Active', succeeded: 'Succeeded', failed: 'Failed', killed: 'Killed' };

/** @param {App} app */
export const isOver = (app) => app.finalStatus !== 'UNDEFINED' || app.finishedTime > 0;

/** @param {App} app */
export const appBadge = (app) => badge(app.finalStatus !== 'UNDEFINED' ? app.finalStatus : app.state === 'ACCEPTED' ? 'WAITING' : app.state);

/** @param {App} app */
export const shownID = (app) => (app.applicationType === 'MAPREDUCE' ? app.id.replace('application', 'job') : app.id);

export const noApps = () => empty('No jobs yet. Run one with ', h('code', null, 'bobbin jar wordcount IN OUT'), '.');

/** @param {App[]} apps */
export const appsTable = (apps) =>
  table(apps, (a) => a.id, [
    ['Name', 'main', (a) => h('a.name', { href: appPath(a.id), title: a.name }, a.name || a.id)],
    ['ID', 'wider mono muted', shownID],
    ['Type', 'wide', (a) => h('span.clip', null, appType(a.applicationType))],
    ['User', 'wide', (a) => h('span.clip', null, a.user)],
    ['Queue', 'wider', (a) => h('span.clip', { title: a.queuePath }, a.queue)],
    ['State', '', (a) => h('div.state', { title: a.waiting }, appBadge(a), a.state === 'RUNNING' && h('div.wide', null, gauge(a.progress, 'Progress')))],
    ['Submitted', 'wide muted', (a) => time(a.startedTime)],
    ['Time', 'num', (a) => duration(a.elapsedTime)],
  ]);

/** @returns {Promise<Page>} */
export async function appsPage() {
  const [search, queue, state, from] = [parameter('search'), parameter('queue'), chosen('state', states), offset(size)];
  const { apps, total } = await get(`${own}/apps`, { search, queue, finalStatus: state === 'active' ? 'undefined' : state, offset: from, limit: size });
  return {
    title: 'Jobs', refresh: 2000,
    body: [
      h('h1', null, queue ? `Jobs in ${queue} ` : 'Jobs ', h('small', null, count(total))),
      h('section.card', { key: 'jobs' },
        toolbar(searchBox('Search by name, user or ID'), choices('State', 'state', states)),
        apps.length ? appsTable(apps) : search || queue || state || from ? empty('No jobs match.') : noApps(),
        pager(from, size, total)),
    ],
  };
}
