// The address holds the view and its parameters, so each state of the page can be linked to.

import { queryString } from "./api.js";

export function currentRoute() {
  const [, view, query] = location.hash.match(/^#\/(\w*)\??(.*)$/) ?? [];
  return { view: view || "inbox", parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export function href(view, parameters = {}) {
  const query = queryString(parameters);
  return `#/${view}${query && `?${query}`}`;
}

export const ticketHref = (id, tab) => href("ticket", { id, tab });

/** Changes parameters of the present view, with no new entry in the browser's history. */
export function adjust(changes) {
  const { view, parameters } = currentRoute();
  history.replaceState(null, "", href(view, { ...parameters, ...changes }));
  reload();
}

/** Asks the coordinator again, then draws. */
export const reload = () => dispatchEvent(new Event("reload"));

/** Draws again from what is known. */
export const redraw = () => dispatchEvent(new Event("redraw"));
