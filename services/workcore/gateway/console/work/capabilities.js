// The capability verdict: for each role and fallback, whether it may start, and what would let it.

import { h } from "../lib/dom.js";
import { joined } from "../lib/phrases.js";
import { badge, code, sentence, table } from "../parts/pieces.js";

export const label = "Capabilities";

const gap = (kind) => (each) =>
  h(
    "div.titled",
    h("p", h("strong", kind), " ", code(each.name), each.evidence && [" (", sentence(each.evidence), ")"]),
    each.remedy && h("p", "Remedy: ", sentence(each.remedy)),
    each.bypasses.length > 0 && h("p", `Known bypasses: ${each.bypasses.join("; ")}`),
  );

function verdictOf({ plan, degraded }) {
  if (!plan) return badge("blocked");
  return degraded.length ? badge("waiting", "degraded") : badge("passed", "cleared");
}

const COLUMNS = {
  For: (each) => h("div.titled", h("strong", each.name), h("small", each.profile ?? each.kind)),
  Verdict: verdictOf,
  "Runs in": (each) => joined(each.harness, each.sandbox),
  Capabilities: (each) => [
    each.unsupported.map(gap("Missing")),
    each.degraded.map(gap("Accepted without")),
    each.missed.map(gap("Preferred")),
    h("small", `Effective: ${each.effective.join(", ")}`),
  ],
};

export function view({ work }) {
  if (!work.verdicts.length) return h("p.none", "No runner has been judged for this Work yet.");
  return table("Capability verdicts", COLUMNS, work.verdicts);
}
