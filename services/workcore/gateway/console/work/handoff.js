// The handoff, as an attempt's agent got it.

import { get, remember } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { code } from "../parts/pieces.js";

export const label = "Handoff";

export async function load({ path, work, chosen }) {
  const attempt = chosen?.role ? chosen.id : work.attempts.at(-1)?.id;
  const which = { attempt, generation: work.generation };
  return (
    attempt && remember(`${path} ${work.revision} handoff ${attempt}`, () => get(`${path}/handoff`, which))
  );
}

export function view({ work }, handoff) {
  if (!handoff) return h("p.none", "No agent has been given a handoff yet.");
  const { attempt, role, digest } = handoff.record;
  const isResumed = work.attempts.some((each) => each.id === attempt && each.continuation === "resume");
  return h(
    "section.group",
    h(
      "h2",
      `What attempt ${attempt} was given, to ${role}`,
      h("small", "digest ", code(digest.slice(0, 12))),
    ),
    isResumed && h("p.soft", "It resumed its session, so its prompt held only what was new of this."),
    h("pre.text.whole", handoff.markdown),
  );
}
