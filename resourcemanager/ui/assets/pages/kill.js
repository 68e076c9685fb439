// @ts-check
// Asks before killing. The dialog is outside the page, so no refresh disturbs it.
/** @import {App} from '../types.js' */

import { reload } from '../address.js';
import { kill } from '../api.js';
import { h, render } from '../dom.js';
import { capitalized } from '../format.js';
import { shownID } from './apps.js';

/** @param {App} app */
export function confirmKill(app) {
  const dialog = document.body.appendChild(document.createElement('dialog'));
  const confirm = () => kill(app.id).then(() => dialog.close(), (error) => draw(`${capitalized(error.message)}.`));
  /** @param {string} problem */
  const draw = (problem) =>
    render(dialog, [
      h('h2', { id: 'question' }, `Kill ${app.name}?`),
      h('p.muted', null, 'Every container of ', h('span.mono', null, shownID(app)), ' is stopped, and its unfinished work is lost.'),
      h('p.error', { role: 'alert' }, problem),
      h('div.actions', null,
        h('button.button', { type: 'button', autofocus: true, onclick: () => dialog.close() }, 'Cancel'),
        h('button.button.danger.primary', { type: 'button', onclick: confirm }, 'Kill')),
    ]);
  draw('');
  dialog.setAttribute('aria-labelledby', 'question');
  dialog.onclose = () => {
    dialog.remove();
    reload();
  };
  dialog.showModal();
}
