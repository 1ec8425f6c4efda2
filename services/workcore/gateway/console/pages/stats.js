// Which agent to use. The figures are the gateway's; here they only become bars.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { cost, count, duration, number } from "../lib/phrases.js";
import { filter, projectFilter } from "../parts/filters.js";
import { empty, table } from "../parts/pieces.js";

const PERIODS = ["7", "30", "90", "365"].map((days) => [days, `Last ${days} days`]);
const FRESH_MS = 60_000;
let readAt = 0;

export const title = () => "Stats";

/** Sums over weeks move slowly, so they are not read again for each event. */
export const follows = () => Date.now() - readAt > FRESH_MS;

export async function load({ days, project }) {
  readAt = Date.now();
  const [stats, projects] = await Promise.all([get("stats", { days, project }), get("catalog")]);
  return { ...stats, projects };
}

export function view({ profiles, merges, merges_by_profile: byProfile, projects }, route) {
  return [
    h(
      "div.toolbar",
      h("h1", "Which agent to use"),
      projectFilter(projects, route.project),
      filter("days", "Period", PERIODS, route.days ?? "30"),
    ),
    profiles.length || merges.merged
      ? [[...Map.groupBy(profiles, (each) => each.role)].map(role), merged(merges, byProfile), NOTES]
      : empty("No attempt has ended in this period", "Profiles are compared here once agents have worked."),
  ];
}

/** A column of bars. They are to the scale of the column's largest, unless `whole` is given. */
function bars(rows, name, words, { whole, tone } = {}) {
  const largest = whole ?? Math.max(...rows.map((row) => row[name] ?? 0));
  return (row) =>
    h(
      "div.bar",
      { class: tone },
      h("span", words(row[name], row)),
      h(
        "svg",
        { "aria-hidden": "true" },
        h("rect", { width: `${(100 * row[name]) / largest || 0}%`, height: "100%" }),
      ),
    );
}

const orDash = (words) => (value) => (value == null ? "–" : words(value));
const percent = orDash((share) => `${Math.round(100 * share)}%`);
const priced = (usd, { unpriced }) => [
  cost(usd),
  usd != null && unpriced > 0 && h("small", ` (${unpriced} unknown)`),
];
const SHARE = { whole: 1, tone: "good" };

function role([name, rows]) {
  const columns = {
    Profile: (row) => h("div.titled", h("strong", row.profile), h("small", count(row.attempts, "attempt"))),
    "Pass rate": bars(rows, "pass_rate", percent, SHARE),
    "Works completed": bars(rows, "completion_rate", percent, SHARE),
    Rounds: bars(rows, "rounds", (rounds) => rounds.toFixed(1)),
    "Median time": bars(rows, "seconds", orDash(duration)),
    "Cost per attempt": bars(rows, "usd", priced),
  };
  return h("section.group.chart", { key: `role ${name}` }, h("h2", `As ${name}`), table(name, columns, rows));
}

function merged(all, byProfile) {
  const rows = [...byProfile, all];
  const columns = {
    "Last changed by": (row) => h("strong", row.profile ?? "All profiles"),
    Merged: bars(rows, "merged", number, { tone: "good" }),
    "Cost of all its attempts": bars(rows, "usd", priced),
  };
  const heading = "Cost per merged pull request";
  return h(
    "section.group.chart",
    h("h2", heading),
    all.merged ? table(heading, columns, rows) : h("p.none", "No pull request was merged in this period."),
  );
}

const NOTES = h(
  "p.soft",
  "An attempt passes by its agent's own verdict, so a strict reviewer passes less often. ",
  "A Work completes only when its checks and review agree. Unknown costs are counted apart, never as zero.",
);
