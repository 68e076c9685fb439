// @ts-check
// The queues, and who uses them.
/** @import {Page, Queue, Resource} from '../types.js' */

import { offset } from '../address.js';
import { get, yarn } from '../api.js';
import { h } from '../dom.js';
import { count, memory, percent, plural } from '../format.js';
import { badge, card, empty, found, gauge, link, pager, searchBox, table, toolbar } from '../parts.js';

const size = 100;
const maxUsers = 50;

/** Returns those under a queue, each before its children. @param {Queue} queue @returns {Queue[]} */
const under = (queue) => (queue.queues?.queue ?? []).flatMap((child) => [child, ...under(child)]);

/** @param {string} path */
export const queuePath = (path) => `/cluster/apps?queue=${encodeURIComponent(path)}`;

/** @param {Resource} r */
const room = (r) => (r.memory || r.vCores ? `${memory(r.memory)}, ${plural(r.vCores, 'vcore')}` : '–');

/** @returns {Promise<Page>} */
export async function queuesPage() {
  /** @type {Queue} */
  const root = (await get(`${yarn}/scheduler`)).scheduler.schedulerInfo;
  const [all, from] = [under(root), offset(size)];
  const queues = all.filter((q) => found(q.queuePath));
  const users = queues.flatMap((queue) => (queue.users?.user ?? []).map((user) => ({ queue, ...user }))).sort((a, b) => b.resourcesUsed.memory - a.resourcesUsed.memory);
  return {
    title: 'Queues', refresh: 2000,
    body: [
      h('h1', null, 'Queues ', h('small', null, count(queues.length))),
      all.some((q) => q.queues) && card('Use by team', null, teamsTable(root)),
      h('section.card.queues', { key: 'queues' },
        toolbar(searchBox('Search by path')),
        queues.length ? queuesTable(queues.slice(from, from + size)) : empty('No queues match.'),
        pager(from, size, queues.length)),
      card('Use by user', users.length > maxUsers && `The ${maxUsers} who hold most`, users.length ? table(users.slice(0, maxUsers), (u) => `${u.queue.queuePath} ${u.username}`, [
        ['User', 'main', (u) => h('span.clip', null, u.username)],
        ['Queue', 'wide', (u) => link(queuePath(u.queue.queuePath), u.queue.queueName)],
        ['Holds', '', (u) => room(u.resourcesUsed)],
        ['Waits for', 'wide', (u) => room(u.resourcesPending)],
        ['Limit', 'wider muted', (u) => room(u.userResourceLimit)],
        ['Jobs', 'num', (u) => count(u.numActiveApplications + u.numPendingApplications)],
      ]) : empty('No unfinished jobs.')),
    ],
  };
}

/** A team is a queue directly under the root. @param {Queue} root */
export const teamsTable = (root) =>
  table(root.queues?.queue ?? [], (q) => q.queuePath, [
    ['Queue', 'main', (q) => h('a.name', { href: queuePath(q.queuePath) }, q.queueName)],
    ['Used', '', (q) => gauge(Math.min(q.absoluteUsedCapacity, 100), 'Share of the cluster in use')],
    ['Guarantee', 'num wide', (q) => percent(q.absoluteCapacity)],
    ['Running', 'num', (q) => count(q.numActiveApplications)],
    ['Waiting', 'num', (q) => count(q.numPendingApplications)],
  ]);

/** @param {Queue[]} queues */
const queuesTable = (queues) =>
  table(queues, (q) => q.queuePath, [
    ['Queue', 'main', (q) => h('div.state', { css: { 'padding-left': `${16 * (q.queuePath.split('.').length - 2)}px` } },
      h('a.name', { href: queuePath(q.queuePath), title: q.queuePath }, q.queueName), q.state !== 'RUNNING' && badge(q.state))],
    ['Use of guarantee', '', (q) => gauge(Math.min(q.usedCapacity, 100), 'Share of its guarantee in use', percent(q.usedCapacity))],
    ['Guarantee', 'num wide', (q) => h('span', { title: room(q.minEffectiveCapacity) }, percent(q.absoluteCapacity))],
    ['Maximum', 'num wider', (q) => h('span', { title: room(q.maxEffectiveCapacity) }, percent(q.absoluteMaxCapacity))],
    ['Holds', 'wider', (q) => room(q.resourcesUsed)],
    ['Waits for', 'wider', (q) => room(q.resourcesPending)],
    ['Running', 'num wide', (q) => count(q.numActiveApplications)],
    ['Waiting', 'num', (q) => count(q.numPendingApplications)],
    ['Preempted', 'num wider', (q) => count(q.preemptedContainers)],
  ]);
