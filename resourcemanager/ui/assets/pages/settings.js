// @ts-check
// The settings that a job was submitted with.
/** @import {Subject} from '../types.js' */

import { offset } from '../address.js';
import { Refusal, get, jobs, orRefusal } from '../api.js';
import { h } from '../dom.js';
import { capitalized } from '../format.js';
import { empty, found, pager, searchBox, table, toolbar } from '../parts.js';

const size = 100;

/** @param {Subject} subject */
export async function settingsTab({ job }) {
  const answer = await orRefusal(get(`${jobs}/${job}/conf`));
  if (answer instanceof Refusal) return h('div.card', null, empty(`${capitalized(answer.message)}.`));
  /** @type {{name: string, value: string, source: string[]}[]} */
  const all = answer.conf.property;
  const settings = all.filter((s) => found(`${s.name}=${s.value}`)).sort((a, b) => a.name.localeCompare(b.name));
  const from = offset(size);
  return h('section.card.settings', null,
    toolbar(searchBox('Search settings'), h('span.muted', null, 'Those that are not listed have their defaults.')),
    settings.length === 0 ? empty('No settings match.') : table(settings.slice(from, from + size), (s) => s.name, [
      ['Key', 'mono', (s) => s.name],
      ['Value', 'mono', (s) => h('div.lines', null, s.value)],
      ['Set by', 'wide muted', (s) => h('span', { title: s.source[0] }, s.source[0].split(/[/\\]/).at(-1))],
    ]),
    pager(from, size, settings.length));
}
