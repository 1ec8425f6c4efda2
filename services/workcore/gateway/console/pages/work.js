// One Work: where it stands, what it needs, its timeline, and a tab for each kind of evidence.

import { get, workPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { cost, count, duration, secondsSince, tokens } from "../lib/phrases.js";
import { link, linkWith } from "../lib/route.js";
import { code, details, outside, sentence, since, statusBadge } from "../parts/pieces.js";
import * as artifacts from "../work/artifacts.js";
import * as attempt from "../work/attempt.js";
import { attention } from "../work/attention.js";
import * as capabilities from "../work/capabilities.js";
import * as decisions from "../work/decisions.js";
import * as diff from "../work/diff.js";
import * as handoff from "../work/handoff.js";
import * as objective from "../work/objective.js";
import * as sources from "../work/sources.js";
import { composer, steering } from "../work/steering.js";
import { launchesOf, timeline } from "../work/timeline.js";

// Each exports `label` and `view(scene, loaded)`, and `load(scene)` if it needs more than the Work's state.
const TABS = new Map(
  Object.entries({ attempt, handoff, diff, artifacts, decisions, capabilities, objective, sources }),
);
const tabOf = (route) => TABS.get(route.tab) ?? attempt;

export const title = ({ work }) => work.title;

export const hasClocks = true;

export const follows = (subject, route) => !subject || subject === route.key;

export async function load(route) {
  const path = workPath(route.key ?? "");
  const latest = await get(path);
  const work = route.generation ? await get(path, { generation: route.generation }) : latest;
  const launches = launchesOf(work);
  const chosen = launches.find((each) => each.id === route.attempt) ?? launches.at(-1);
  const scene = { path, work, latest, chosen };
  return {
    ...scene,
    loaded: await tabOf(route)
      .load?.(scene)
      .catch((problem) => problem),
  };
}

export function view({ loaded, ...scene }, route) {
  const { work, latest, chosen } = scene;
  const isLatest = work.generation === latest.generation;
  const tabLink = ([name, tab]) =>
    h("a", { href: linkWith({ tab: name }), "aria-current": tab === tabOf(route) && "true" }, tab.label);
  return [
    h(
      "div.heading",
      h("div", h("p.key", work.key), h("h1", work.title)),
      isLatest ? steering(work) : h("p.soft", "An earlier generation"),
    ),
    summary(work, latest),
    attention(work),
    timeline(work, chosen),
    isLatest && composer(work),
    h("nav.tabs", { "aria-label": "Evidence" }, [...TABS].map(tabLink)),
    h(
      "section.stack.tab",
      { key: tabOf(route).label },
      loaded instanceof Error ? h("p.none", sentence(loaded.message)) : tabOf(route).view(scene, loaded),
    ),
  ];
}

function summary(work, latest) {
  const elapsed = secondsSince(work.opened_at) - (work.finished_at ? secondsSince(work.finished_at) : 0);
  const change = work.checkpoint?.change;
  const spent = work.usage.usd != null || !work.cost_known;
  return h(
    "div.summary",
    details({
      Status: statusBadge(work),
      Project: work.project,
      Started: [since(work.opened_at), ` by ${work.requested_by}`],
      [work.finished_at ? "Took" : "Open for"]: duration(elapsed),
      Cost: spent && h("span", { title: tokens(work.usage) }, cost(work.usage.usd, work.cost_known)),
      Change: change?.files > 0 && [count(change.files, "file"), " ", diff.tally(change)],
      Branch: code(work.branch),
      "Pull request": outside(work.pull_request, `${work.pull_request_state ?? "open"} ↗`),
      Generation: latest.generation > 1 && generations(work, latest),
    }),
  );
}

function generations({ key, generation: shown }, latest) {
  const choice = (generation) => {
    const href = link({ page: "work", key, generation: generation < latest.generation && generation });
    return h("a", { href, "aria-current": generation === shown && "true" }, generation);
  };
  return h(
    "nav.switch",
    Array.from({ length: latest.generation }, (_, index) => choice(index + 1)),
  );
}
