// @ts-check
// Where time went.
/** @import {StageTimes} from '../types.js' */

import { h } from '../dom.js';
import { capitalized, duration } from '../format.js';

const stages = /** @type {const} */ (['reading', 'mapping', 'spilling', 'fetching', 'reducing', 'writing']);

/** @param {StageTimes} times @param {number} [length] The share of the room that it fills. */
export function stageBar(times, length = 1) {
  const spent = stages.filter((stage) => times[stage] > 0);
  const total = spent.reduce((sum, stage) => sum + times[stage], 0);
  const label = spent.map((stage) => `${stage} ${duration(times[stage])}`).join(', ') || 'No time recorded';
  return h('div.stages', null, h('div.stack', { role: 'img', 'aria-label': label, title: label, css: { width: `${100 * (length || 0)}%` } },
    spent.map((stage) => h('div', { key: stage, class: stage, css: { 'flex-grow': (1000 * times[stage]) / total } }))));
}

export const stageKey = () => h('ul.key', null, stages.map((stage) => h('li', { class: stage }, capitalized(stage))));

/** @param {StageTimes} times */
export const stageChart = (times) => [
  stageBar(times),
  h('ul.key.figures', null, stages.map((stage) => h('li', { class: stage }, capitalized(stage), h('b', null, times[stage] ? duration(times[stage]) : '–')))),
];
