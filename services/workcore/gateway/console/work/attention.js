// What a Work wants a person to see first: approvals, a question, why it stopped, and conflicts.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock, joined, standing } from "../lib/phrases.js";
import { form } from "../parts/forms.js";
import { bullets, sentence, toneOf } from "../parts/pieces.js";

export function attention(work) {
  const pending = work.approvals.filter((each) => each.state === "pending");
  const isToldByApproval = work.awaits === "approval" && pending.length > 0;
  return [pending.map(approval), work.reason && !isToldByApproval && reason(work), conflicts(work)];
}

export function conflicts(work) {
  const texts = work.conflicts.map((each) => sentence(each.text));
  return texts.length > 0 && h("section.callout.warn.conflicts", h("h2", "Sources disagree"), bullets(texts));
}

function reason(work) {
  const asked = work.awaits === "answer" ? (work.attempts.at(-1)?.claim?.open_questions ?? []) : [];
  return h(
    "section.callout",
    { class: toneOf(work.status) },
    h("h2", standing(work), work.until && ` until ${clock(work.until)}`),
    h("p.words", sentence(work.reason)),
    bullets(asked.filter((question) => !work.reason.includes(question))),
  );
}

function approval({ id, action, attempt, expires_at: expiry }) {
  const send = ({ allowed, note }, once) =>
    post(`approvals/${id}`, { allowed: allowed === "yes", note: note || null }, { once });
  // Enter in the note must not decide.
  const onkeydown = (event) => event.key === "Enter" && event.preventDefault();
  const asker = attempt ? `Attempt ${attempt} asks to ${action.kind}` : "The flow asks";
  return h(
    "section.callout.warn",
    { key: id },
    h("h2", "Needs approval", h("small", joined(asker, `expires ${clock(expiry)}`))),
    h("p.words", action.title),
    action.detail && action.detail !== action.title && h("pre.text", action.detail),
    form(
      "buttons",
      send,
      h("button.primary", { name: "allowed", value: "yes" }, "Approve"),
      h("button", { name: "allowed", value: "no" }, "Deny"),
      h("input", {
        name: "note",
        placeholder: "Note (optional)",
        "aria-label": "Note",
        autocomplete: "off",
        onkeydown,
      }),
    ),
  );
}
