// @ts-check
// Says which page an address names. Only what these patterns match goes from a path into a call.
/** @import {Caller, Page} from './types.js' */

import { Refusal } from './api.js';
import { application } from './pages/application.js';
import { appsPage } from './pages/apps.js';
import { attemptTab, attemptsTab } from './pages/attempts.js';
import { countersTab } from './pages/counters.js';
import { logsTab } from './pages/logs.js';
import { nodesPage } from './pages/nodes.js';
import { overviewPage } from './pages/overview.js';
import { queuesPage } from './pages/queues.js';
import { settingsTab } from './pages/settings.js';
import { summaryTab } from './pages/summary.js';

const app = String.raw`/app/((?:application|job)_\d+_\d+)`;

/** @type {[string, (caller: Caller, ...parts: string[]) => Promise<Page>][]} */
const routes = [
  ['', overviewPage],
  ['/apps', appsPage],
  ['/(?:queues|scheduler)', queuesPage],
  ['/nodes', nodesPage],
  [app, application('Summary', summaryTab)],
  [`${app}/attempts`, application('Attempts', attemptsTab)],
  [String.raw`${app}/attempts/(attempt_\d+_\d+_[mr]_\d+_\d+)`, application('Attempts', attemptTab)],
  [`${app}/counters`, application('Counters', countersTab)],
  [`${app}/settings`, application('Settings', settingsTab)],
  [String.raw`${app}/logs(?:/(container(?:_\d+){4})/(stdout|stderr))?`, application('Logs', logsTab)],
];

/** @param {Caller} caller */
export async function loadPage(caller) {
  for (const [pattern, load] of routes) {
    const match = new RegExp(`^/cluster${pattern}/?$`).exec(location.pathname);
    if (match) return load(caller, ...match.slice(1));
  }
  throw new Refusal(404, 'there is no page at this address');
}
