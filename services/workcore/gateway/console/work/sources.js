// Where each part of the state comes from, once it has been compared with Git.

import { get, remember } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock } from "../lib/phrases.js";
import { sentence, table } from "../parts/pieces.js";
import { conflicts } from "./attention.js";

export const label = "Sources";

const COLUMNS = {
  Part: (each) => h("strong", each.part),
  Source: (each) => each.source,
  "As of": (each) => each.time && clock(each.time),
  Note: (each) => sentence(each.note),
};

export function load({ path, work: { generation, revision, reason } }) {
  // An engine's word changes the reason, and makes no revision.
  const name = `${path} ${generation} ${revision} ${reason} audit`;
  return remember(name, () => get(path, { generation, audit: true }));
}

export function view(_, audited) {
  return [
    conflicts(audited),
    h("p.soft", "In order of authority. ", audited.conflicts.length === 0 && "No conflict was found."),
    table("Sources", COLUMNS, audited.sources),
  ];
}
