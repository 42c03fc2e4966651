// What is shown lives in the address after #, so that a display can bookmark it.

const listeners = [];

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The present address with these changes. An empty value removes its key. */
export function addressWith(changes) {
  return `#${new URLSearchParams(Object.entries({ ...route(), ...changes }).filter(([, value]) => value))}`;
}

export function go(changes) {
  location.hash = addressWith(changes);
}

/** Without a new entry for the back button. */
export function amend(changes) {
  history.replaceState(null, "", addressWith(changes));
  for (const listener of listeners) listener();
}

export function onRoute(listener) {
  listeners.push(listener);
  addEventListener("hashchange", listener);
}
