// @ts-check
// An application's logs: the list, and the end of one.
/** @import {Log, Subject} from '../types.js' */

import { chosen, logPath, reload } from '../address.js';
import { Refusal, get, orRefusal, own, request } from '../api.js';
import { h } from '../dom.js';
import { bytes, capitalized, count } from '../format.js';
import { choices, empty, notice, toolbar } from '../parts.js';

const amounts = { '': 'Last 64 KiB', more: 'Last 1 MiB' };

/** The last download that failed, which is shown with its log. */
let failure = { path: '', message: '' };

/** @param {Subject} subject @param {string} [container] @param {string} [file] */
export async function logsTab({ app }, container, file) {
  /** @type {{logs: Log[], missing: {node: string, reason: string}[], more: boolean}} */
  const { logs, missing, more } = await get(`${own}/apps/${app.id}/logs`);
  logs.sort((a, b) => a.container.localeCompare(b.container) || a.file.localeCompare(b.file));
  // A command's own output matters more than its master's.
  const written = logs.filter((log) => log.size > 0);
  const first = written.find((log) => (log.label === 'master') === (app.applicationType === 'MAPREDUCE')) ?? written[0] ?? logs[0];
  const shown = container && file ? { container, file } : first;
  return [
    missing.length > 0 && notice('warn', 'Some logs are missing', missing.slice(0, 10).map((m) => h('p', null, `${m.node}: ${m.reason}`))),
    shown ? h('div.logs', null, list(logs, more, shown), await viewer(shown)) : h('div.card', null, empty('There are no logs.')),
  ];
}

/** @param {Log[]} logs @param {boolean} more @param {{container: string, file: string}} shown */
function list(logs, more, shown) {
  /** @type {Map<string, Log[]>} */
  const containers = new Map();
  for (const log of logs) containers.set(log.container, [...(containers.get(log.container) ?? []), log]);
  return h('nav.card', { 'aria-label': 'Containers' },
    [...containers].map(([id, files]) => h('div.container', { key: id },
      h('div', null, h('b', null, capitalized(files[0].label || 'container')), h('span.mono.muted', { title: id }, id.split('_').slice(-2).join('_'))),
      h('div.mono.muted', null, files[0].node),
      h('div.choices', null, files.map((log) =>
        h('a', { href: logPath(id, log.file), 'aria-current': id === shown.container && log.file === shown.file && 'true' }, `${log.file} `, h('small', null, bytes(log.size))))))),
    more && empty(`These are the first ${count(logs.length)} files. `, h('code', null, 'bobbin logs'), ' prints all.'));
}

/** @param {{container: string, file: string}} log */
async function viewer({ container, file }) {
  const path = `${own}/containers/${container}/logs/${file}`;
  const size = chosen('amount', amounts) ? 1 << 20 : 64 << 10;
  const response = await orRefusal(request(`${path}?size=-${size}`));
  if (response instanceof Refusal) return h('section.card', null, empty(`${capitalized(response.message)}.`));
  const [text, length] = [await response.text(), Number(response.headers.get('Bobbin-Log-Length'))];
  return h('section.card', null,
    toolbar(
      h('h2.mono', null, `${container}/${file}`),
      length > 64 << 10 && choices('Amount', 'amount', amounts),
      length > 0 && h('button.button', { type: 'button', onclick: () => download(path, `${container}.${file}.txt`) }, `Download ${bytes(length)}`),
      h('p.error', { role: 'alert' }, failure.path === path && failure.message)),
    text ? h('pre.log', { key: path + size, follow: true, tabindex: 0, role: 'group', 'aria-label': file }, text) : empty('Nothing has been written to this log.'));
}

/** A plain link would carry no token. @param {string} path @param {string} name */
async function download(path, name) {
  failure = { path: '', message: '' };
  try {
    const href = URL.createObjectURL(await (await request(path, { signal: null })).blob());
    Object.assign(document.createElement('a'), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    failure = { path, message: `The download failed: ${error instanceof Error ? error.message : error}.` };
    reload();
  }
}
