// @ts-check
// The cluster at a glance.
/** @import {Manager, Page} from '../types.js' */

import { get, own, yarn } from '../api.js';
import { h } from '../dom.js';
import { count, memory, percentOf, plural, word } from '../format.js';
import { badge, card, link, meter, table, tile } from '../parts.js';
import { appsTable, noApps } from './apps.js';
import { teamsTable } from './queues.js';

/** @returns {Promise<Page>} */
export async function overviewPage() {
  const [{ clusterMetrics }, { scheduler }, { managers }, { apps, total }] = await Promise.all([
    get(`${yarn}/metrics`), get(`${yarn}/scheduler`), get(`${own}/managers`), get(`${own}/apps`, { limit: 8 }),
  ]);
  return {
    title: 'Overview', refresh: 2000,
    body: [
      h('h1', null, 'Overview'),
      capacity(clusterMetrics),
      card('Latest jobs', total > 0 && link('/cluster/apps', `See all ${count(total)}`), total ? appsTable(apps) : noApps()),
      h('div.pair', null, card('Queues', link('/cluster/queues', 'Details'), teamsTable(scheduler.schedulerInfo)), card('Resource managers', null, managersTable(managers))),
    ],
  };
}

/** @param {Record<string, number>} m */
function capacity(m) {
  /** @param {Record<string, number>} figures */
  const some = (figures) => Object.entries(figures).filter(([, n]) => n).map(([what, n]) => `${count(n)} ${what}`).join(' · ');
  const ailing = some({ unhealthy: m.unhealthyNodes, lost: m.lostNodes, draining: m.decommissioningNodes, 'shut down': m.shutdownNodes });
  return h('div.tiles', null,
    tile('Memory', memory(m.allocatedMB).replace(/^0 B$/, '0'), `of ${memory(m.totalMB)}`, meter(percentOf(m.allocatedMB, m.totalMB), 'Memory in use'),
      h('p.muted', null, m.pendingMB ? `${memory(m.pendingMB)} more asked for` : `${memory(m.availableMB)} free`)),
    tile('Vcores', count(m.allocatedVirtualCores), `of ${count(m.totalVirtualCores)}`, meter(percentOf(m.allocatedVirtualCores, m.totalVirtualCores), 'Vcores in use'),
      h('p.muted', null, m.pendingVirtualCores ? `${count(m.pendingVirtualCores)} more asked for` : `${count(m.availableVirtualCores)} free`)),
    tile('Nodes', count(m.activeNodes), `of ${count(m.totalNodes)} healthy`, meter(percentOf(m.activeNodes, m.totalNodes), 'Healthy nodes', ailing ? 'warn' : 'good'),
      h('p.muted', null, ailing ? link('/cluster/nodes?state=other', ailing) : `${plural(m.containersAllocated, 'container')} running`)),
    tile('Jobs', count(m.appsRunning), 'running', meter(percentOf(m.appsRunning, m.appsRunning + m.appsPending), 'Share of unfinished jobs that are running'),
      h('p.muted', null, `${count(m.appsPending)} waiting · ${count(m.appsCompleted + m.appsFailed + m.appsKilled)} ended`)));
}

/** @param {Manager[]} managers */
const managersTable = (managers) =>
  table(managers, (m) => m.id, [
    ['Address', 'main mono', (m) => h('span', { title: m.id }, m.address || m.id)],
    ['Role', '', (m) => (m.role === 'leader' ? h('b', null, 'Leader') : word(m.role))],
    ['State', '', (m) => badge(m.up ? 'UP' : 'DOWN')],
    ['Version', 'wide muted', (m) => h('span.clip', { title: m.version }, m.version)],
  ]);
