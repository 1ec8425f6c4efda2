// The buttons that steer a Work. Whether one may, and can, is for the services to say.

import { get, post, workPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { action, ask, form, notify } from "../parts/forms.js";
import { field, select } from "../parts/pieces.js";

const sending = (work, action) => (values, once) =>
  post(`${workPath(work.key)}/steering`, { ...values, action }, { once });

export function steering(work) {
  const button = (words, id) => action(words, sending(work, words.toLowerCase()), id);
  if (work.finished_at) return h("div.buttons", button("Retry"));
  const awaitsEngine = work.reason && !work.awaits;
  return h(
    "div.buttons",
    work.awaits === "pick" && button("Pick"),
    (work.status === "blocked" || work.awaits === "quota" || awaitsEngine) && button("Retry"),
    button(work.awaits === "resume" ? "Resume" : "Pause", "pause"),
    h("button", { key: "hand over", onclick: () => askToHandOver(work) }, "Hand over…"),
    h("button", { key: "cancel", onclick: () => askToCancel(work) }, "Cancel…"),
  );
}

export function composer(work) {
  const isAsked = work.awaits === "answer";
  const usual = work.finished_at
    ? "Ask for more; this opens the next generation"
    : "Tell the agent something";
  const placeholder = isAsked ? "Answer the question" : usual;
  return form(
    "composer",
    sending(work, "say"),
    h("textarea", { name: "text", rows: 1, required: true, placeholder, "aria-label": "Message" }),
    h("button", { class: isAsked && "primary" }, isAsked ? "Reply" : "Send"),
  );
}

async function askToHandOver(work) {
  try {
    const { profiles } = (await get("catalog")).find((each) => each.name === work.project);
    const others = profiles.filter((each) => each.name !== work.profile);
    const names = others.toSorted((a, b) => b.configured - a.configured).map((each) => each.name);
    ask(
      { subject: work.key, title: "Hand over", confirm: "Hand over", send: sending(work, "handoff") },
      h("p.soft", "The live attempt stops and its work is saved. The profile goes on from the handoff."),
      field("To profile", select({ name: "profile" }, names)),
    );
  } catch (problem) {
    notify(problem.message, "bad");
  }
}

function askToCancel(work) {
  const send = sending(work, "cancel");
  ask(
    { subject: work.key, title: "Cancel this Work?", confirm: "Cancel the Work", tone: "danger", send },
    h("p.soft", "What is done is saved, and Retry goes on from it."),
  );
}
