// The page's state lives in the address's fragment, so that reloading and going back both work.

export function current() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The address of a view, in the project that is chosen now unless `state` names another. */
export function link(view, state = {}) {
  return fragment({ view, project: current().project, ...state });
}

/** Record a change that the view has shown by itself. */
export function remember(changes) {
  history.replaceState(null, "", fragment({ ...current(), ...changes }));
}

function fragment(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}
