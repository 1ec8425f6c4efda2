// The small things that every page is made of.

import { h } from "../lib/dom.js";
import { ago, clock, standing } from "../lib/phrases.js";

const TONES = {
  good: ["completed", "passed", "pass", "approved", "up"],
  bad: ["failed", "fail", "denied", "blocked", "crashed", "stalled", "lost", "refused", "auth_failed"],
  warn: ["waiting", "needs_input", "pending", "rate_limited", "provider_error", "expired", "draining"],
  busy: ["running"],
};

/** The class that gives a status or an outcome its colour. */
export const toneOf = (state) => Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "plain";

export const badge = (state, words = state) => h("span.badge", { class: toneOf(state) }, words);

export const statusBadge = (work) => badge(work.status, standing(work));

export const since = (time) => time && h("time", { datetime: time, title: clock(time) }, ago(time));

export const code = (text) => text && h("code", text);

/** One of Workcore's sentences, in which backticks set a command apart. */
export const sentence = (text) =>
  text?.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? code(part) : part));

export const empty = (title, ...more) =>
  h(
    "div.empty",
    h("h2", title),
    more.map((each) => h("p", each)),
  );

export const bullets = (items) =>
  items.length > 0 &&
  h(
    "ul.bullets",
    items.map((each) => h("li", each)),
  );

/** Names and values. A name without a value is left out. */
export function details(values) {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return h(
    "dl.details",
    given.map(([name, value]) => h("div", { key: name }, h("dt", name), h("dd", value))),
  );
}

/** `columns` maps each heading to the cell of a row. */
export function table(label, columns, rows, keyOf = () => undefined) {
  const cells = (row) =>
    Object.entries(columns).map(([name, cell]) => h("td", { "data-label": name }, cell(row)));
  return h(
    "table.rows",
    { "aria-label": label },
    h(
      "thead",
      h(
        "tr",
        Object.keys(columns).map((name) => h("th", { scope: "col" }, name)),
      ),
    ),
    h(
      "tbody",
      rows.map((row) => h("tr", { key: keyOf(row) }, cells(row))),
    ),
  );
}

/** `options` are values, or pairs of a value and its words. */
export function select(attributes, options, chosen) {
  const option = ([value, words = value]) =>
    h("option", { value, key: value, selected: value === chosen }, words);
  return h(
    "select",
    attributes,
    options.map((each) => option([each].flat())),
  );
}

export const field = (label, control) => h("label.field", { key: label }, h("span", label), control);

/** A link to somebody else's address, only if it is a web page's. */
export function outside(url, words = url) {
  const isPage = /^https?:\/\//i.test(url);
  return url && (isPage ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, words) : url);
}
