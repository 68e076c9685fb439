// @ts-check
// Task attempts over time, by node. Positions are percentages, so it fits any width without measuring.
/** @import {Span, Timeline} from '../types.js' */

import { attemptPath } from '../address.js';
import { h } from '../dom.js';
import { attemptName, count, duration, plural } from '../format.js';
import { card, empty } from '../parts.js';

const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;
const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[second, minute].flatMap((unit) => [1, 2, 5, 10, 20, 30].map((n) => n * unit)), hour, 2 * hour, 6 * hour, 12 * hour];

/** @param {Timeline} timeline */
export function timelineCard({ start, end, nodes, omitted }) {
  if (nodes.length === 0) return card('Timeline', null, empty('No task has started.'));
  const length = Math.max(end - start, 1);
  const step = steps.find((ms) => length / ms <= 8) ?? Math.ceil(length / 8 / (24 * hour)) * 24 * hour;
  const ticks = Array.from({ length: Math.floor((0.94 * length) / step) + 1 }, (_, i) => i * step);
  const lanes = nodes.reduce((sum, node) => sum + node.lanes.length, 0);
  const pitch = lanes <= 12 ? 20 : lanes <= 40 ? 12 : 6;
  /** @param {number} ms */
  const across = (ms) => `${((100 * ms) / length).toFixed(3)}%`;

  /** @param {Span} span @param {number} lane */
  const bar = (span, lane) =>
    h('a', { key: span.id, href: attemptPath(span.id), tabindex: -1 }, // the list of attempts serves the keyboard
      h('rect', {
        class: `${span.type} ${span.state}${span.end - span.start < length / 250 ? ' brief' : ''}`.toLowerCase(),
        x: across(span.start - start), width: across(Math.max(span.end - span.start, length / 800)), y: lane * pitch + 4, height: pitch - (pitch > 6 ? 2 : 1), rx: 2,
      }, h('title', null, `${attemptName(span.id)}${span.attempts > 1 ? ` and ${count(span.attempts - 1)} more` : ''}: ${span.state.toLowerCase()}, ${duration(span.end - span.start)}`)));

  return card('Timeline', h('ul.key', null, ['Map', 'Reduce', 'Running', 'Failed', 'Killed'].map((kind) => h('li', { class: kind.toLowerCase() }, kind))),
    h('div.timeline', null,
      nodes.map(({ node, lanes }) => h('div.row', { key: node },
        h('div.node.mono', { title: node }, node),
        h('svg', { height: lanes.length * pitch + 6, role: 'img', 'aria-label': `${plural(lanes.flat().reduce((sum, span) => sum + span.attempts, 0), 'attempt')} on ${node}` },
          ticks.map((ms) => h('line', { x1: across(ms), x2: across(ms), y2: '100%' })),
          lanes.map((spans, lane) => spans.map((span) => bar(span, lane)))))),
      h('div.row.axis', null, h('div'), h('svg', { height: 22, 'aria-hidden': 'true' },
        ticks.map((ms, i) => h('text', { class: i % 2 && 'wide', x: across(ms), y: 16, 'text-anchor': i ? 'middle' : 'start' }, ms ? duration(ms) : '0'))))),
    omitted > 0 && h('p.foot.muted', null, `${plural(omitted, 'more attempt')} did not fit.`));
}
