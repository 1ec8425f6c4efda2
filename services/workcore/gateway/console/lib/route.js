// Where the reader is. All of it stands after the `#`, so each view can be linked to and reloaded.

import { query } from "./api.js";

export function here() {
  const [, page, values] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { ...Object.fromEntries(new URLSearchParams(values)), page: page || "works" };
}

export const link = ({ page, ...values }) => `#/${page}?${query(values)}`.replace(/\?$/, "");

export const linkToWork = (key) => link({ page: "work", key });

/** This place with other values. */
export const linkWith = (changes) => link({ ...here(), ...changes });

/** Go there without a step in the history, as for each letter of a search. */
export const adjust = (changes) => location.replace(linkWith(changes));

/** Have the page read again now. */
export const reload = () => dispatchEvent(new Event("stale"));
