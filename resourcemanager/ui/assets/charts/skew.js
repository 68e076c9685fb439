// @ts-check
// How evenly the reducers shared the records.
/** @import {Skew} from '../types.js' */

import { h } from '../dom.js';
import { bytes, count, percent, percentOf, plural, short } from '../format.js';
import { card, empty, padded, table } from '../parts.js';

/** A reducer with this many times the mean stands out. */
const heavy = 1.5;

/** @param {Skew} skew @param {boolean} owned */
export function skewCards(skew, owned) {
  if (skew.records === 0) return null;
  return h('div', { class: owned && 'pair' },
    card('Records per reducer', skew.finished < skew.reducers && `${count(skew.finished)} of ${count(skew.reducers)} finished`, padded(chart(skew))),
    owned && card('Largest key groups', null, skew.largestGroups.length ? groups(skew) : empty('No key has had more than one record.')));
}

/** @param {Skew} skew */
function chart({ bars, reducers, reducersPerBar, records, finished }) {
  const largest = bars.reduce((a, b) => (b.records > a.records ? b : a));
  const mean = records / finished;
  const slots = Math.max(Math.ceil(reducers / reducersPerBar), 1);
  const width = Math.min(80 / slots, 14);
  /** @param {number} reducer */
  const middle = (reducer) => (100 * (Math.floor(reducer / reducersPerBar) + 0.5)) / slots;
  /** @param {number} n */
  const top = (n) => `${100 - percentOf(n, largest.records)}%`;
  const labelled = Array.from({ length: slots }, (_, i) => i * reducersPerBar).filter((_, i) => i % Math.ceil(slots / (reducers > 100 ? 5 : 12)) === 0);
  const verdict = finished < 2
    ? `Reducer ${largest.reducer} read ${plural(largest.records, 'record')}.`
    : `Reducer ${largest.reducer} read the most: ${plural(largest.records, 'record')}, ${short(largest.records / mean)} times the mean.`;
  return [
    h('p', null, verdict, reducersPerBar > 1 && h('span.muted', null, ` Each bar is the largest of ${count(reducersPerBar)} reducers.`)),
    h('div.skew', null, h('svg', { role: 'img', 'aria-label': verdict },
      [...new Set([0, Math.round(largest.records / 2), largest.records])].map((n) => [
        h('line', { x2: '100%', y1: top(n), y2: top(n) }), h('text', { x: -8, y: top(n), dy: 4, 'text-anchor': 'end' }, short(n)),
      ]),
      bars.map((bar) => h('rect', {
        key: bar.reducer, class: bar.records > heavy * mean ? 'heavy' : 'reduce', rx: 2,
        x: `${middle(bar.reducer) - width / 2}%`, width: `${width}%`, y: top(bar.records), height: `${percentOf(bar.records, largest.records)}%`,
      }, h('title', null, `Reducer ${bar.reducer}: ${plural(bar.records, 'record')}, ${bytes(bar.bytes)}`))),
      finished > 1 && [h('line.mean', { x2: '100%', y1: top(mean), y2: top(mean) }), h('text', { x: '100%', dx: 6, y: top(mean), dy: 4 }, 'mean')],
      labelled.map((reducer) => h('text', { x: `${middle(reducer)}%`, y: '100%', dy: 16, 'text-anchor': 'middle' }, reducer)))),
  ];
}

/** @param {Skew} skew */
const groups = ({ largestGroups, records }) =>
  h('div.dense', null, table(largestGroups, (g) => `${g.reducer} ${g.key}`, [
    ['Key', 'main mono', (g) => h('span.name', { title: g.key }, g.key)],
    ['Reducer', 'num', (g) => g.reducer],
    ['Records', 'num', (g) => count(g.records)],
    ['Share', 'num', (g) => percent(percentOf(g.records, records))],
  ]));
