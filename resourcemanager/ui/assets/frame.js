// @ts-check
// What surrounds every page.
/** @import {Child} from './dom.js' */
/** @import {Caller} from './types.js' */

import { reload } from './address.js';
import { h } from './dom.js';
import { time } from './format.js';
import { keepToken } from './session.js';

export const logo = () =>
  h('svg.logo', { viewBox: '0 0 24 24', 'aria-hidden': 'true' },
    h('path.spool', { d: 'M4 3h14M4 21h14' }),
    h('path.thread', { d: 'M6.5 8.6l9-1.7M6.5 12.8l9-1.7M6.5 17l9-1.7c4-.8 4.5 3.2 7 2.2' }));

/** @type {[string, string, RegExp][]} */
const sections = [
  ['Overview', '/cluster', /^\/cluster\/?$/], ['Jobs', '/cluster/apps', /^\/cluster\/app/],
  ['Queues', '/cluster/queues', /^\/cluster\/(queues|scheduler)/], ['Nodes', '/cluster/nodes', /^\/cluster\/nodes/],
];

function signOut() {
  keepToken('');
  reload();
}

/** @param {Caller | null} caller @param {string} trouble Why the page is not up to date. @param {Child} body */
export function frame(caller, trouble, body) {
  return [
    h('a.skip', { href: '#main' }, 'Skip to the content'),
    h('header.top', null, h('div.column', null,
      h('a.brand', { href: '/cluster', 'aria-label': 'Bobbin' }, logo(), h('span', null, 'bobbin')),
      h('nav', { 'aria-label': 'Sections' }, sections.map(([title, href, paths]) => h('a', { href, 'aria-current': paths.test(location.pathname) && 'page' }, title))),
      h('span.caller.wide', { title: caller && `The token expires ${time(caller.expires)}` }, caller && [h('b', null, caller.user), ' ', caller.role]),
      h('button.sign-out', { type: 'button', onclick: signOut }, 'Sign out'))),
    h('div.banner', { role: 'status' }, trouble && h('p', null, trouble)),
    h('main.column', { id: 'main', tabindex: -1 }, body),
  ];
}
