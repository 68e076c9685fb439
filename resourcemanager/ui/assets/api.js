// @ts-check
// Calls the REST API.

import { keepToken, token } from './session.js';

export const yarn = '/ws/v1/cluster';
export const jobs = '/ws/v1/history/mapreduce/jobs';
export const own = '/ws/v1/bobbin';

const patience = 30_000;

export class Refusal extends Error {
  /** @param {number} status It is 0 if there was no answer. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {RequestInit} [options] */
export async function request(path, options, secret = token()) {
  if (!/^[!-~]+$/.test(secret)) throw new Refusal(401, 'that is not a token');
  let response;
  try {
    response = await fetch(path, {
      signal: AbortSignal.timeout(patience), ...options, credentials: 'omit', redirect: 'error', headers: { Authorization: `Bearer ${secret}` },
    });
  } catch {
    throw new Refusal(0, 'the resource manager does not answer');
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Refusal(response.status, body?.RemoteException?.message ?? `the answer was HTTP ${response.status}`);
}

/** @param {string} path @param {Record<string, string | number>} [parameters] Empty ones are left out. */
export async function get(path, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== '').map(([name, value]) => [name, String(value)])));
  const response = await request(query ? `${path}?${query}` : path);
  return response.json().catch(() => Promise.reject(new Refusal(0, 'the answer was cut short')));
}

/**
 * Gives the refusal in place of a part of a page that is forbidden or gone.
 * @template T
 * @param {Promise<T>} answer
 * @returns {Promise<T | Refusal>}
 */
export function orRefusal(answer) {
  return answer.catch((error) => (error.status === 403 || error.status === 404 ? error : Promise.reject(error)));
}

/**
 * Keeps a token only if the cluster knows it, so a bad link signs no one out.
 * The leader is asked, since another member may not yet have heard of a new token.
 * @param {string} secret
 */
export async function signIn(secret) {
  await request(`${own}/caller`, {}, secret);
  keepToken(secret);
}

/** @param {string} id */
export function kill(id) {
  return request(`${yarn}/apps/${id}/state`, { method: 'PUT', body: JSON.stringify({ state: 'KILLED' }) });
}
