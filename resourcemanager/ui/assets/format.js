// @ts-check
// Writes figures for people.

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' });

/** @param {number} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const short = (n) => compact.format(n);

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number} part @param {number} all */
export const percentOf = (part, all) => (all > 0 ? Math.min(Math.max((100 * part) / all, 0), 100) : 0);

/** @param {number} n */
export const percent = (n) => (n > 0 && n < 1 ? '<1%' : `${n > 99 && n < 100 ? 99 : Math.round(n)}%`);

/** @param {number} n */
export function bytes(n) {
  let unit = 0;
  for (; n >= 1000 && unit < 5; unit++) n /= 1024;
  return `${rough.format(n)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'][unit]}`;
}

/** @param {number} mb */
export const memory = (mb) => bytes(mb * 2 ** 20);

/** @param {number} ms */
export function duration(ms) {
  const s = Math.round(ms / 1000);
  if (ms > 0 && ms < 1) return '<1 ms';
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (s < 60) return `${Number((ms / 1000).toFixed(1))} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min${s % 60 ? ` ${s % 60} s` : ''}`;
  const minutes = Math.floor(s / 60) % 60;
  return `${count(Math.floor(s / 3600))} h${minutes ? ` ${minutes} min` : ''}`;
}

/** @param {number} ms Since 1970, or 0 for never. */
export const time = (ms) => (ms > 0 && ms < 8e15 ? clock.format(ms) : '–');

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Turns RUNNING into Running. @param {string} name */
export const word = (name) => capitalized(name.toLowerCase());

/** @param {string} type */
export const appType = (type) => (type === 'MAPREDUCE' ? 'MapReduce' : type === 'COMMAND' || type === 'DRIVER' ? word(type) : type);

/** Turns an attempt's ID into "Map 12, attempt 0", which keeps the ID's numbers. @param {string} id */
export function attemptName(id) {
  const [phase, task, attempt] = id.split('_').slice(-3);
  return `${phase === 'm' ? 'Map' : 'Reduce'} ${Number(task)}, attempt ${attempt}`;
}
