// @ts-check
// Loads the page that the address names, shows it, and loads it again for as long as the tab is in view.
/** @import {Caller, Page} from './types.js' */

import { followLink, reload } from './address.js';
import { Refusal, get, own, signIn } from './api.js';
import { h, render } from './dom.js';
import { capitalized } from './format.js';
import { frame } from './frame.js';
import { signInPage } from './pages/signin.js';
import { link } from './parts.js';
import { loadPage } from './routes.js';
import { keepToken, takeLinkToken, token } from './session.js';

const root = /** @type {HTMLElement} */ (document.getElementById('root'));
const retry = 2000;

/** @type {Caller | null} */
let caller = null;
/** @type {Page | null} */
let page = null;
let callerToken = '';
let linkToken = '';
let shownPath = location.pathname;
let latest = 0; // a load that is not the latest is dropped
let timer = 0;

async function identify() {
  if ((linkToken = takeLinkToken() || linkToken)) {
    try {
      await signIn(linkToken);
    } catch (error) {
      if (!(error instanceof Refusal) || error.status !== 401) throw error; // it is tried again
      linkToken = '';
      if (!token()) throw error;
    }
    linkToken = '';
  }
  const secret = token();
  if (secret !== callerToken) caller = page = null;
  if (secret && !caller) [caller, callerToken] = [await get(`${own}/caller`), secret];
  return caller;
}

async function load() {
  const turn = ++latest;
  const began = performance.now();
  let trouble = '';
  try {
    const who = await identify();
    const loaded = who && (await loadPage(who));
    if (turn !== latest) return;
    if (!loaded) return askForToken('');
    page = loaded;
  } catch (error) {
    if (turn !== latest) return;
    const { status, message } = error instanceof Refusal ? error : { status: -1, message: String(error) };
    if (status === 401) return askForToken(message);
    if (status === -1) reportError(error);
    if (status === 0 || status >= 500) {
      trouble = status ? `The cluster is unavailable: ${message}. Trying again…` : 'The resource manager does not answer. Trying again…';
      if (shownPath !== location.pathname) page = null;
    } else {
      page = problemPage(status, message);
    }
  }
  show(trouble);
  // A slow cluster is asked less often.
  timer = setTimeout(poll, trouble || !page ? retry : Math.max(page.refresh, Math.min(3 * (performance.now() - began), 10_000)));
}

function poll() {
  if (!document.hidden) load();
}

/** @param {string} trouble */
function show(trouble) {
  document.title = page ? `${page.title} · Bobbin` : 'Bobbin';
  const moved = shownPath !== location.pathname;
  if (moved) getSelection()?.removeAllRanges(); // or the selected text of the last page would be kept
  render(root, frame(caller, trouble, page?.body));
  if (!moved) return;
  shownPath = location.pathname;
  scrollTo(0, 0);
  if (document.activeElement === document.body) document.getElementById('main')?.focus({ preventScroll: true });
}

/** @param {string} reason */
function askForToken(reason) {
  keepToken('');
  caller = page = null;
  document.title = 'Sign in · Bobbin';
  signInPage(root, reason);
}

/** @param {number} status @param {string} message @returns {Page} */
function problemPage(status, message) {
  const title = { 403: 'Not allowed', 404: 'Not found' }[status] ?? 'This page cannot be shown';
  return { title, refresh: 10_000, body: h('div.problem', null, h('h1', null, title), h('p', null, `${capitalized(message)}.`), link('/cluster/apps', 'See all jobs')) };
}

addEventListener('reload', (event) => {
  latest++;
  clearTimeout(timer);
  timer = setTimeout(load, /** @type {CustomEvent<number>} */ (event).detail);
});
addEventListener('click', followLink);
addEventListener('popstate', () => reload());
addEventListener('storage', () => reload()); // another tab has signed in or out
document.addEventListener('visibilitychange', () => document.hidden || !token() || reload());
load();
