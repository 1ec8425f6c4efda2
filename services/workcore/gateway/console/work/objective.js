// What was asked for, and what people have added since.

import { h } from "../lib/dom.js";
import { bullets, code, details, outside } from "../parts/pieces.js";

export const label = "Objective";

export function view({ work }) {
  const { text, acceptance, url } = work.objective;
  return h(
    "section.panel",
    details({
      Objective: text,
      From: outside(url),
      "Accepted when": bullets(acceptance),
      "Added since": bullets(work.messages.map((each) => [h("strong", each.by), ": ", each.text])),
      Flow: [code(work.flow), " ", work.steps.join(" → ")],
      "Saved at clean-up": bullets(work.saved.map(code)),
    }),
  );
}
