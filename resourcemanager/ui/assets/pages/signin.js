// @ts-check
// Asks for a token.

import { reload } from '../address.js';
import { signIn } from '../api.js';
import { h, render } from '../dom.js';
import { capitalized } from '../format.js';
import { logo } from '../frame.js';

/** @param {Element} root @param {string} problem What was wrong with the last token. */
export function signInPage(root, problem) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const pasted = String(new FormData(event.target).get('token')).trim().replace(/^.*#token=/, ''); // a whole link will do
    signIn(pasted).then(() => reload(), (error) => signInPage(root, error.message));
  };
  render(root, [h('main.sign-in', null, h('form.card', { onsubmit },
    h('div.brand', null, logo(), 'bobbin'),
    h('h1', null, 'Sign in to this cluster'),
    h('p.muted', { id: 'hint' }, 'Paste your token, which ', h('code', null, 'bobbin token'), ' prints. This browser keeps it until you sign out.'),
    h('label', { for: 'token' }, 'Token'),
    h('input', { id: 'token', name: 'token', type: 'password', required: true, autocomplete: 'off', 'aria-describedby': 'hint', 'aria-invalid': problem ? 'true' : null }),
    h('p.error', { role: 'alert' }, problem && `${capitalized(problem)}.`),
    h('button.button.primary', { type: 'submit' }, 'Sign in')))]);
  document.getElementById('token')?.focus();
}
