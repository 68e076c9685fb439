// @ts-check
// The pieces that pages are made of.
/** @import {Child} from './dom.js' */

import { changed, chosen, parameter, reload } from './address.js';
import { h } from './dom.js';
import { count, percent, word } from './format.js';

/** @param {string} href @param {Child[]} children */
export const link = (href, ...children) => h('a', { href }, children);

/** @param {Child[]} children */
export const empty = (...children) => h('p.empty', null, children);

/** @param {string} title @param {Child} aside @param {Child[]} children */
export const card = (title, aside, ...children) =>
  h('section.card', { key: title, 'aria-label': title }, h('header', null, h('h2', null, title), aside && h('div.aside', null, aside)), children);

/** @param {Child[]} children */
export const padded = (...children) => h('div.padded', null, children);

/** @type {Record<string, string>} */
const tones = {
  RUNNING: 'busy', SUCCEEDED: 'good', HEALTHY: 'good', UP: 'good', FAILED: 'bad', LOST: 'bad', DOWN: 'bad', WAITING: 'warn', UNHEALTHY: 'warn', DRAINING: 'warn',
};

/** @param {string} state */
export const badge = (state) => h('span.badge', { class: tones[state] }, word(state));

/** @param {number} value From 0 to 100. @param {string} label */
export const meter = (value, label, tone = '') =>
  h('div.meter', { class: tone, role: 'progressbar', 'aria-label': label, 'aria-valuenow': Math.round(value) }, h('div', { css: { width: `${value}%` } }));

/** @param {number} value @param {string} label @param {Child} [text] */
export const gauge = (value, label, text = percent(value)) => h('div.gauge', null, meter(value, label), h('span', null, text));

/** @param {string} label @param {Child} figure @param {Child} unit @param {Child[]} children */
export const tile = (label, figure, unit, ...children) =>
  h('section.tile', { 'aria-label': label }, h('h2', null, label), h('p.figure', null, h('b', null, figure), ' ', h('span', null, unit)), children);

/** Lists those that have a value. @param {Record<string, Child>} values */
export const facts = (values) =>
  h('dl.facts', null, Object.entries(values).map(([name, value]) => value && h('div', { key: name }, h('dt', null, name), h('dd', null, value))));

/**
 * A column's classes: num aligns figures, main takes the spare room, and wide leaves it out of a narrow window.
 * @template T
 * @param {T[]} rows
 * @param {(row: T) => string | number} key
 * @param {[title: string, classes: string, cell: (row: T) => Child][]} columns
 */
export function table(rows, key, columns) {
  return h('div.scroll', null, h('table', null,
    h('thead', null, h('tr', null, columns.map(([title, classes]) => h('th', { scope: 'col', class: classes }, title)))),
    h('tbody', null, rows.map((row) => h('tr', { key: key(row) }, columns.map(([, classes, cell]) => h('td', { class: classes }, cell(row))))))));
}

/** @param {number} offset @param {number} size @param {number} total */
export function pager(offset, size, total) {
  if (offset === 0 && total <= size) return null;
  const page = offset / size + 1;
  const last = Math.max(Math.ceil(total / size), 1);
  /** @param {string} text @param {string} rel @param {number} to */
  const step = (text, rel, to) => h('a.button', { rel, href: changed({ page: to > 1 ? to : '' }), 'aria-disabled': to === page && 'true' }, text);
  return h('nav.pager', { 'aria-label': 'Pages' },
    h('span', null, offset < total ? `${count(offset + 1)}–${count(Math.min(offset + size, total))} of ${count(total)}` : `${count(total)} in all`),
    step('Previous', 'prev', Math.max(Math.min(page - 1, last), 1)), step('Next', 'next', page < last ? page + 1 : page));
}

/** Sets a parameter to one of some values, of which "" is the default. @param {string} label @param {string} name @param {Record<string, string>} titles */
export const choices = (label, name, titles) =>
  h('nav.choices', { 'aria-label': label }, Object.entries(titles).map(([value, title]) =>
    h('a', { href: changed({ [name]: value, page: '' }), 'aria-current': chosen(name, titles) === value && 'true' }, title)));

/** Sets the parameter search. @param {string} label */
export const searchBox = (label) =>
  h('input', {
    type: 'search', name: 'search', placeholder: label, 'aria-label': label, autocomplete: 'off', spellcheck: 'false', maxlength: 200, value: parameter('search'),
    oninput: (/** @type {{target: HTMLInputElement}} */ event) => {
      history.replaceState(null, '', changed({ search: event.target.value, page: '' }));
      reload(150);
    },
  });

/** Says whether some text has every word that was searched for. @param {string} text */
export const found = (text) => parameter('search').toLowerCase().split(/\s+/).every((part) => text.toLowerCase().includes(part));

/** @param {Child[]} children */
export const toolbar = (...children) => h('div.toolbar', null, children);

/** @param {'bad' | 'warn' | 'plain'} tone @param {string} title @param {Child[]} children */
export const notice = (tone, title, ...children) => h('section.notice', { class: tone, 'aria-label': title }, h('h2', null, title), children);

/** @param {string} text @param {string} label */
export const output = (text, label) => h('pre.output', { tabindex: 0, role: 'group', 'aria-label': label }, text);

/** @param {string} line */
export function command(line) {
  /** @param {{target: HTMLElement}} event */
  const onclick = ({ target }) => {
    getSelection()?.selectAllChildren(target.previousSibling ?? target); // which shows what was copied, and is there if copying is refused
    navigator.clipboard?.writeText(line).catch(() => {});
  };
  return h('div.command', null, h('code', null, line), h('button.button', { type: 'button', 'aria-label': 'Copy the command', onclick }, 'Copy'));
}
