// The attempt, check or shell that is chosen in the timeline: facts beside claims, and its output.

import { query } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { commit, cost, count, joined, spaced, tokens } from "../lib/phrases.js";
import { badge, bullets, code, details, sentence } from "../parts/pieces.js";
import { downloadButton, streamed } from "../parts/text.js";
import { stateOf, timeOf } from "./timeline.js";

export const label = "Attempt";

export function view({ path, work, chosen }) {
  if (!chosen) return h("p.none", "Nothing has been launched yet.");
  const name = chosen.role ? `Attempt ${chosen.id}` : chosen.id;
  const log = (follow) => `${path}/logs/${chosen.id}?${query({ generation: work.generation, follow })}`;
  const hasClaims = Boolean(chosen.role && chosen.outcome);
  return h(
    "div.attempt",
    h("section.panel", h("h2", "Facts", h("small", "seen by Workcore")), facts(name, chosen)),
    hasClaims &&
      h("section.panel.claims", h("h2", "Claims", h("small", "said by the agent")), claims(chosen)),
    h(
      "section.group.output",
      h(
        "h2",
        "Output",
        !chosen.outcome && badge("running", "live"),
        downloadButton(log(), `${chosen.id}.log`),
      ),
      chosen.started_at || chosen.outcome
        ? streamed("Output", log(true), !chosen.outcome)
        : h("p.none", "It has not started yet."),
    ),
  );
}

function facts(name, launch) {
  const state = stateOf(launch);
  const tree = launch.tree && [launch.changed ? "changed, to " : "unchanged, at ", code(commit(launch.tree))];
  return details({
    [name]: joined(launch.lane, launch.who, launch.harness !== launch.who && launch.harness, launch.model),
    Outcome: badge(state, spaced(state)),
    "Why it began": sentence(launch.why),
    "Why it ended": sentence(launch.reason),
    Command: code(launch.command),
    "Exit code": launch.exit_code,
    Session: joined(
      launch.continuation,
      launch.differed?.length && `differed in ${launch.differed.join(", ")}`,
    ),
    Ran: joined(timeOf(launch), `on ${launch.runner}`),
    Tree: tree,
    Cost: launch.usage && launch.outcome && joined(cost(launch.usage.usd), tokens(launch.usage)),
    "Hosts denied": launch.denied_hosts.join(", "),
    Degraded: launch.degradations?.join(", "),
    "Came too late": launch.late && code(launch.late.ref),
  });
}

function claims({ claim }) {
  if (!claim) return h("p.soft", "It ended without a word.");
  return details({
    Verdict: claim.verdict ? badge(claim.verdict, spaced(claim.verdict)) : "none given",
    Summary: claim.summary,
    Decisions: bullets(claim.decisions),
    "Open questions": bullets(claim.open_questions),
    Findings: claim.findings > 0 && `${count(claim.findings, "finding")}, under Plan and findings`,
    "Its own list": bullets(claim.todo.map(({ text, done }) => `${done ? "Done" : "To do"}: ${text}`)),
  });
}
