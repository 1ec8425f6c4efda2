// Every decision and fact, with its reason and what caused it.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock } from "../lib/phrases.js";
import { sentence, table } from "../parts/pieces.js";

export const label = "Decisions";

export async function load({ path, work }) {
  const chain = await get(`${path}/why`);
  const kinds = new Map(chain.map((each) => [each.id, each.kind]));
  const columns = {
    When: (each) => h("time", clock(each.time)),
    What: (each) => [h("strong", each.kind), " ", h("small", each.service)],
    Why: (each) => h("span.words", sentence(each.reason)),
    After: (each) => h("small", kinds.get(each.cause)),
  };
  const own = chain.filter((each) => [null, work.generation].includes(each.generation));
  return table("Decisions", columns, own, (each) => each.id);
}

export const view = (_, decisions) => decisions;
