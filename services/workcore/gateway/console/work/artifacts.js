// The plans, findings and reports that agents left, and the logs of checks.

import { h } from "../lib/dom.js";
import { commit, joined, spaced } from "../lib/phrases.js";
import { here, linkWith } from "../lib/route.js";
import { code } from "../parts/pieces.js";
import { downloadButton, streamed } from "../parts/text.js";
import { launchesOf } from "./timeline.js";

const NAMES = { plan: "Plan", findings: "Findings", log: "Check log", report: "Report" };

export const label = "Plan and findings";

export function view({ path, work }) {
  const made = launchesOf(work).flatMap((launch) =>
    launch.artifacts.map((each) => ({ ...each, launch, id: `${launch.id}.${each.type}` })),
  );
  const all = Object.keys(NAMES).flatMap((type) => made.filter((each) => each.type === type));
  if (!all.length) return h("p.none", "No plan, findings or check log yet.");
  const chosen = all.find((each) => each.id === here().artifact) ?? all[0];
  const choice = ({ id, type, launch }) =>
    h(
      "a.titled",
      { key: id, href: linkWith({ artifact: id }), "aria-current": id === chosen.id && "true" },
      h("strong", NAMES[type]),
      h("small", joined(launch.lane, `round ${launch.round}`, spaced(launch.outcome))),
    );
  const source = `${path}/artifacts/${chosen.digest}`;
  const about = h("small", `by ${chosen.launch.who}, on commit `, code(commit(chosen.revision)));
  return h(
    "div.chooser",
    h("nav", { "aria-label": "Artifacts" }, all.map(choice)),
    h(
      "section.group",
      h("h2", NAMES[chosen.type], about, downloadButton(source, `${chosen.id}.txt`)),
      streamed(NAMES[chosen.type], source),
    ),
  );
}
