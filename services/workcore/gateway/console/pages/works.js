// All Works, as a board or as a table.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { cost, joined } from "../lib/phrases.js";
import { adjust, linkToWork, linkWith } from "../lib/route.js";
import { filter, projectFilter } from "../parts/filters.js";
import { empty, sentence, since, statusBadge, table } from "../parts/pieces.js";

const LANES = {
  needs_person: "Needs a person",
  running: "Running",
  waiting: "Waiting",
  finished: "Finished",
};
const STATUSES = ["blocked", "waiting", "queued", "running", "completed", "failed", "cancelled"];
const [FIRST, MOST] = [25, 1000];

export const title = () => "Works";

export async function load({ search, status, project, limit = FIRST }) {
  const filters = { search: search?.trim(), status, project, limit };
  const [board, projects] = await Promise.all([get("board", filters), get("catalog")]);
  return { board, projects };
}

export function view({ board, projects }, route) {
  const works = Object.keys(LANES).flatMap((name) => board[name].works);
  return [
    toolbar(projects, route),
    works.length ? (route.view === "table" ? rows(works) : lanes(board)) : nothing(route),
    Object.values(board).some((lane) => lane.more) && more(Number(route.limit ?? FIRST)),
  ];
}

function toolbar(projects, route) {
  const choice = (view, words) =>
    h("a", { href: linkWith({ view }), "aria-current": view === (route.view ?? "") && "true" }, words);
  const oninput = ({ target }) => adjust({ search: target.value });
  const search = {
    type: "search",
    maxlength: 200,
    placeholder: "Search keys and titles",
    "aria-label": "Search",
  };
  return h(
    "div.toolbar",
    h("h1", "Works"),
    h("input", { id: "search", ...search, value: route.search ?? "", oninput, autocomplete: "off" }),
    filter("status", "Status", [["", "Any status"], ...STATUSES], route.status),
    projectFilter(projects, route.project),
    h("nav.switch", { "aria-label": "View" }, choice("", "Board"), choice("table", "Table")),
  );
}

function lanes(board) {
  const lane = ([name, heading]) => {
    const { works, more } = board[name];
    const tally = h(
      "span.tally",
      { class: name === "needs_person" && works.length && "warn" },
      works.length,
      more && "+",
    );
    return h(
      "section.lane",
      { key: name, "aria-label": heading },
      h("h2", heading, tally),
      works.length ? works.map(card) : h("p.none", "None"),
    );
  };
  return h("div.board", Object.entries(LANES).map(lane));
}

const stop = (work) => ({ id: `work ${work.key}`, href: linkToWork(work.key), "data-stop": true });
const doing = (work) => (work.finished_at ? "" : joined(work.step, work.profile));
const spent = (work) => work.usage.usd != null && cost(work.usage.usd, work.cost_known);

function card(work) {
  return h(
    "a.card",
    stop(work),
    h("div.spread", statusBadge(work), since(work.opened_at)),
    h("h3", work.title),
    work.reason && h("p.reason", sentence(work.reason)),
    work.status === "running" && h("p.reason", doing(work)),
    h("div.spread", h("span.key", work.key), h("span", spent(work))),
  );
}

function rows(works) {
  const columns = {
    Work: (work) => h("a.titled", stop(work), h("strong", work.title), h("span.key", work.key)),
    Status: statusBadge,
    Step: doing,
    Project: (work) => work.project,
    Cost: (work) => spent(work) || (!work.cost_known && "unknown"),
    Started: (work) => since(work.opened_at),
  };
  return table("Works", columns, works, (work) => work.key);
}

function nothing({ search, status, project }) {
  if (search || status || project) return empty("No Work matches", "Try fewer words, or another filter.");
  return empty("No Work yet", sentence("Choose New Work, label an issue, or see one with `workcore demo`."));
}

function more(limit) {
  if (limit >= MOST) return h("p.more.soft", "Search or filter to find older Works.");
  return h(
    "p.more",
    h("button", { onclick: () => adjust({ limit: Math.min(limit * 4, MOST) }) }, "Show more"),
  );
}
