// The change from the base commit to the latest checkpoint.

import { chunks, query, remember, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { commit, number } from "../lib/phrases.js";
import { bullets, code } from "../parts/pieces.js";
import { downloadButton } from "../parts/text.js";

const [SHOWN_CHARACTERS, SHOWN_LINES] = [500_000, 6_000];
const KINDS = { "+": "added", "-": "removed", "@": "hunk" };

export const label = "Diff";

export const tally = ({ insertions, deletions }) =>
  h("span.lines", h("span.good", `+${number(insertions)}`), " ", h("span.bad", `−${number(deletions)}`));

const sourceOf = ({ path, work }) => `${path}/diff?${query({ generation: work.generation })}`;

/** It is drawn here, once for each commit, because it may be long. */
export async function load(scene) {
  const { checkpoint } = scene.work;
  if (!checkpoint?.change.files) return null;
  return remember(`${sourceOf(scene)} ${checkpoint.commit}`, async () => {
    let text = "";
    for await (const chunk of chunks(await request(sourceOf(scene)))) {
      if ((text += chunk).length > SHOWN_CHARACTERS) break;
    }
    const shown = text.slice(0, SHOWN_CHARACTERS).split("\n", SHOWN_LINES).join("\n");
    const files = `\n${shown}`.split("\ndiff --git ").slice(1);
    return { files: files.map(file), isCut: shown.length < text.length };
  });
}

export function view(scene, diff) {
  if (!diff) return h("p.none", "Nothing has changed yet.");
  const { base, commit: head, change, unsaved } = scene.work.checkpoint;
  const warning = (heading, paths) =>
    paths.length > 0 &&
    h("section.callout.warn", { key: heading }, h("h2", heading), bullets(paths.map(code)));
  return [
    warning("These files steer agents, Workcore or CI", change.flagged),
    warning("These could not be saved", unsaved),
    diff.isCut && h("p.callout.warn", "Only the start of this diff is shown. Download it for the rest."),
    h(
      "section.group",
      h("h2", code(commit(base)), "→", code(commit(head)), downloadButton(sourceOf(scene), "change.diff")),
      diff.files,
    ),
  ];
}

function file(text) {
  const [names, ...lines] = text.replace(/\n$/, "").split("\n");
  const start = lines.findIndex((line) => line.startsWith("@@") || line === "GIT binary patch");
  const [head, body] = start < 0 ? [lines, []] : [lines.slice(0, start), lines.slice(start)];
  const remarks = head.filter((line) => !/^(index|---|\+\+\+) /.test(line));
  const isBinary = body[0] === "GIT binary patch";
  const name = names.match(/^a\/(.+) b\/\1$/)?.[1] ?? names;
  return h(
    "details.file",
    { key: names, open: true },
    h("summary", code(name), h("small", [...remarks, ...(isBinary ? ["binary"] : [])].join(", "))),
    !isBinary &&
      h(
        "pre.diff",
        body.map((line) => h("div", { class: KINDS[line[0]] }, line || " ")),
      ),
  );
}
