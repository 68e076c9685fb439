// @ts-check
// Keeps the token: in localStorage, which only this origin can read, or in memory where that is forbidden.

const name = 'bobbin.token';
let unstored = '';

export function token() {
  try {
    return localStorage.getItem(name) ?? unstored;
  } catch {
    return unstored;
  }
}

/** @param {string} secret An empty one signs out. */
export function keepToken(secret) {
  try {
    if (secret) localStorage.setItem(name, secret);
    else localStorage.removeItem(name);
    unstored = '';
  } catch {
    unstored = secret;
  }
}

/** Returns the token of a sign-in link, and takes it out of the address bar. */
export function takeLinkToken() {
  const secret = new URLSearchParams(location.hash.slice(1)).get('token');
  if (secret !== null) history.replaceState(null, '', location.pathname + location.search);
  return secret ?? '';
}
