// What Works run on, and what has gone wrong with it.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock } from "../lib/phrases.js";
import { linkToWork } from "../lib/route.js";
import { action } from "../parts/forms.js";
import { badge, code, sentence, since, table } from "../parts/pieces.js";

export const title = () => "Fleet";

export async function load() {
  const [status, projects] = await Promise.all([get("status"), get("catalog")]);
  // Not everybody may read them, and the rest of the page does not depend on it.
  const letters = status.dead_letters ? await get("dead-letters").catch((problem) => problem) : [];
  return { ...status, projects, letters };
}

export function view({ runners, cooldowns, stuck, projects, letters, dead_letters: dead }) {
  const profiles = projects.flatMap(({ name, profiles }) => {
    const configured = profiles.filter((each) => each.configured);
    return (configured.length ? configured : profiles).map((each) => ({ ...each, project: name }));
  });
  const sections = [
    section("Stuck clean-ups", STUCK, stuck, "None. Everything that was due has been removed."),
    Array.isArray(letters)
      ? section("Dead letters", LETTERS, letters, "None. Every message could be handled.")
      : section("Dead letters", LETTERS, [], `There are ${dead}. ${letters.message}`),
    section("Runners", RUNNERS, runners, "No runner has reported. `workcore serve runner` starts one."),
    section("Cool-downs", COOLDOWNS, cooldowns, "None. No profile has hit a rate limit."),
    section("Profiles", PROFILES, profiles, "No project is configured yet."),
  ];
  const isTroubled = stuck.length || dead;
  return [h("div.toolbar", h("h1", "Fleet")), isTroubled ? sections : [sections.slice(2), sections.slice(0, 2)]];
}

function section(heading, columns, rows, otherwise) {
  return h(
    "section.group",
    { key: heading, "aria-label": heading },
    h("h2", heading, h("span.tally", rows.length)),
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
  Action: (letter) => action("Replay", () => post(`dead-letters/${letter.id}/replay`, {})),
};
