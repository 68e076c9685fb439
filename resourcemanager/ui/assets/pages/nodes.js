// @ts-check
// The list of nodes.
/** @import {ClusterNode, Page} from '../types.js' */

import { chosen, offset } from '../address.js';
import { get, yarn } from '../api.js';
import { h } from '../dom.js';
import { count, memory, percentOf, time } from '../format.js';
import { badge, choices, empty, found, gauge, pager, searchBox, table, toolbar } from '../parts.js';

const size = 50;
const states = { '': 'All', healthy: 'Healthy', other: 'Not healthy' };

/** @param {number} used @param {number} free @param {string} label @param {(n: number) => string} format */
const use = (used, free, label, format) => (used + free > 0 ? gauge(percentOf(used, used + free), label, `${used && format(used)} of ${format(used + free)}`) : '–');

/** @returns {Promise<Page>} */
export async function nodesPage() {
  /** @type {ClusterNode[]} */
  const all = (await get(`${yarn}/nodes`)).nodes.node ?? [];
  const [state, from] = [chosen('state', states), offset(size)];
  const nodes = all.filter((n) => found(n.id) && (!state || (n.state === 'RUNNING') === (state === 'healthy')));
  const rows = nodes.sort((a, b) => order.compare(a.id, b.id)).slice(from, from + size);
  return {
    title: 'Nodes', refresh: all.length > 500 ? 10_000 : 2000,
    body: [
      h('h1', null, 'Nodes ', h('small', null, count(nodes.length))),
      h('section.card.nodes', { key: 'nodes' },
        toolbar(searchBox('Search by address'), choices('State', 'state', states)),
        rows.length ? nodesTable(rows) : empty(all.length ? 'No nodes match.' : 'No node has joined.'),
        pager(from, size, nodes.length)),
    ],
  };
}

const order = new Intl.Collator('en', { numeric: true });

/** @param {ClusterNode[]} nodes */
const nodesTable = (nodes) =>
  table(nodes, (n) => n.id, [
    ['Node', 'main', (n) => [h('div.mono', null, n.id), n.healthReport && h('div.muted', null, n.healthReport)]],
    ['State', '', (n) => badge({ RUNNING: 'HEALTHY', DECOMMISSIONING: 'DRAINING' }[n.state] ?? n.state)],
    ['Memory', 'wide', (n) => use(n.usedMemoryMB, n.availMemoryMB, 'Memory in use', memory)],
    ['Vcores', '', (n) => use(n.usedVirtualCores, n.availableVirtualCores, 'Vcores in use', count)],
    ['Containers', 'num wide', (n) => count(n.numContainers)],
    ['Limits', 'wider muted', (n) => n.memoryLimit && [h('div', null, `Memory: ${n.memoryLimit}`), h('div', null, `CPU: ${n.cpuLimit}`)]],
    ['Since', 'wider muted', (n) => time(n.lastHealthUpdate)],
    ['Version', 'wider muted', (n) => h('span.clip', { title: n.version }, n.version)],
  ]);
