// @ts-check
// The address holds all of a page's state, so any view can be linked to.

/** @param {string} id That of an application or of its job. */
export const appPath = (id) => `/cluster/app/${id.replace(/^job/, 'application')}`;

/** @param {string} id */
export const attemptPath = (id) => `${appPath(id.replace(/^attempt(_\d+_\d+).*/, 'job$1'))}/attempts/${id}`;

/** @param {string} container */
export const logPath = (container, file = 'stderr') => `${appPath(container.replace(/^container(_\d+_\d+).*/, 'job$1'))}/logs/${container}/${file}`;

/** @param {string} name */
export const parameter = (name) => new URLSearchParams(location.search).get(name) ?? '';

/** Returns a parameter if it is one of some choices, and otherwise "". @param {string} name @param {object} choices */
export const chosen = (name, choices) => (Object.hasOwn(choices, parameter(name)) ? parameter(name) : '');

/** Returns the position of the page's first row. @param {number} size */
export const offset = (size) => (Math.min(Math.max(parseInt(parameter('page'), 10) || 1, 1), 1e6) - 1) * size;

/** Returns this address with other parameters. @param {Record<string, string | number>} changes */
export function changed(changes) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, String(value));
    else url.searchParams.delete(name);
  }
  return url.pathname + url.search;
}

/** Has the page loaded again, after a delay in which a further call takes this one's place. */
export function reload(delay = 0) {
  dispatchEvent(new CustomEvent('reload', { detail: delay }));
}

/** Follows the UI's own links without loading the shell again. @param {MouseEvent} event */
export function followLink(event) {
  const href = event.target instanceof Element && event.target.closest('a')?.getAttribute('href');
  if (!href || !href.startsWith('/cluster') || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (href !== location.pathname + location.search) history.pushState(null, '', href);
  reload();
}
