// What Works run on, and what has gone wrong with it.

import { get, post, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock } from "../lib/phrases.js";
import { linkToWork } from "../lib/route.js";
import { action, ask } from "../parts/forms.js";
import { badge, code, sentence, since, table } from "../parts/pieces.js";

const SHOWN_LETTERS = 50;

export const title = () => "Fleet";

export async function load() {
  const reading = [get("status"), get("catalog"), get("dead-letters", { limit: SHOWN_LETTERS })];
  const [status, projects, letters] = await Promise.all(reading);
  return { ...status, projects, letters };
}

export function view({ runners, cooldowns, stuck, troubles, projects, letters, dead_letters: dead }) {
  const profiles = projects.flatMap(({ name, profiles }) => {
    const configured = profiles.filter((each) => each.configured);
    return (configured.length ? configured : profiles).map((each) => ({ ...each, project: name }));
  });
  const faults = [
    section("Stuck clean-ups", STUCK, stuck, "None. Everything that was due has been removed."),
    section("Dead letters", LETTERS, letters, "None. Every message could be handled.", dead),
  ];
  const usual = [
    section("Runners", RUNNERS, runners, "No runner has reported. `workcore serve runner` starts one."),
    section("Cool-downs", COOLDOWNS, cooldowns, "None. No profile has hit a rate limit."),
    section("Profiles", PROFILES, profiles, "No project is configured yet."),
  ];
  const trouble = ([name, why]) =>
    h("section.callout.bad", h("h2", `Connection ${name} does not work`), h("p", sentence(why)));
  return [
    h("div.toolbar", h("h1", "Fleet")),
    Object.entries(troubles).map(trouble),
    stuck.length || dead ? [faults, usual] : [usual, faults],
  ];
}

function section(heading, columns, rows, otherwise, total = rows.length) {
  return h(
    "section.group",
    { key: heading, "aria-label": heading },
    h("h2", heading, h("span.tally", total)),
    rows.length ? table(heading, columns, rows, (row) => row.id) : h("p.none", sentence(otherwise)),
  );
}

const RUNNERS = {
  Runner: (runner) => h("strong", runner.name),
  State: (runner) => badge(runner.state),
  Slots: (runner) => `${runner.busy} of ${runner.slots} busy`,
  Sandboxes: (runner) => runner.sandboxes.join(", ") || "none holds",
  Labels: (runner) => runner.labels.join(", "),
  Heard: (runner) => since(runner.seen_at),
};

const COOLDOWNS = {
  Profile: (cooldown) => h("strong", cooldown.profile),
  State: () => badge("rate_limited", "rate limited"),
  Until: (cooldown) => clock(cooldown.until),
};

const PROFILES = {
  Profile: (profile) => h("strong", profile.name),
  Project: (profile) => profile.project,
  Harness: (profile) => profile.harness ?? "its own command",
  Model: (profile) => profile.model ?? "default",
};

const STUCK = {
  Work: (cleanup) => h("a", { href: linkToWork(cleanup.key) }, cleanup.key),
  Why: (cleanup) => sentence(cleanup.reason),
};

const LETTERS = {
  Consumer: (letter) => h("strong", letter.consumer),
  Subject: (letter) => code(letter.subject),
  Why: (letter) => letter.reason,
  When: (letter) => since(letter.at),
  Actions: (letter) =>
    h(
      "div.buttons",
      action("Replay", () => post(`dead-letters/${letter.id}/replay`, {})),
      h("button", { onclick: () => askToDiscard(letter) }, "Discard…"),
    ),
};

function askToDiscard({ id, subject }) {
  const send = () => request(`dead-letters/${id}`, { method: "DELETE" });
  ask(
    { subject: id, title: "Discard this letter?", confirm: "Discard", tone: "danger", send },
    h("p.soft", code(subject), " will never be handled."),
  );
}
