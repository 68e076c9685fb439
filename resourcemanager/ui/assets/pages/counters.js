// @ts-check
// The counters of a job, and of an attempt.
/** @import {Counter, CounterGroup, Subject} from '../types.js' */

import { get, jobs } from '../api.js';
import { h } from '../dom.js';
import { bytes, count } from '../format.js';
import { card, empty, table } from '../parts.js';

/** @param {Counter} c @param {number} n */
const name = (c, n) => [h('span', { title: c.name }, c.displayName), /BYTES/.test(c.name) && n >= 1024 && h('span.muted.hint', null, bytes(n))];

/** @param {number} n */
const figure = (n) => h('span', { class: n === 0 && 'muted' }, count(n));

/** @param {Subject} subject */
export async function countersTab({ job }) {
  /** @type {CounterGroup[]} */
  const groups = (await get(`${jobs}/${job}/counters`)).jobCounters.counterGroup;
  if (groups.length === 0) return h('div.card', null, empty('Nothing has been counted.'));
  return h('div.card.counters', null, groups.map((group) =>
    table(group.counter, (c) => c.name, [
      [group.displayName, 'main', (c) => name(c, c.totalCounterValue)],
      ['Map', 'num wide', (c) => figure(c.mapCounterValue)],
      ['Reduce', 'num wide', (c) => figure(c.reduceCounterValue)],
      ['Total', 'num', (c) => h('b', null, figure(c.totalCounterValue))],
    ])));
}

/** @param {CounterGroup[]} groups */
export const attemptCounters = (groups) =>
  groups.length > 0 && card('Counters', null, h('div.counters', null, groups.map((group) =>
    table(group.counter, (c) => c.name, [[group.displayName, 'main', (c) => name(c, c.value)], ['Value', 'num', (c) => figure(c.value)]]))));
