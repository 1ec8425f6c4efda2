// Every change is a form, sent once, whose answer is told in the gateway's own words.

import { h, render } from "../lib/dom.js";
import { reload } from "../lib/route.js";
import { sentence } from "./pieces.js";

const NOTICE_MS = 6_000;
const unanswered = new WeakMap();
let fading;

export function notify(text, tone = "plain") {
  const notices = document.getElementById("notices");
  const dismiss = h("button.quiet", { onclick: () => render(notices), "aria-label": "Dismiss" }, "×");
  render(notices, text && h("div.notice", { class: tone }, h("p", sentence(text)), dismiss));
  clearTimeout(fading);
  if (tone !== "bad") fading = setTimeout(() => render(notices), NOTICE_MS);
}

/** `send(values, once)` gives the gateway's answer. What was typed is cleared only once it has arrived. */
export function form(selector, send, ...children) {
  async function onsubmit(event) {
    event.preventDefault();
    const element = event.currentTarget;
    const [inDialog, output] = [element.closest("dialog"), element.querySelector("output")];
    if (element.ariaBusy) return;
    const values = Object.fromEntries(new FormData(element, event.submitter));
    element.ariaBusy = "true";
    try {
      const answer = await send(values, onceFor(element, values));
      unanswered.delete(element);
      // They may have typed on meanwhile.
      if ([...new FormData(element)].every(([name, value]) => values[name] === value)) element.reset();
      inDialog?.close();
      notify(answer?.reason);
    } catch (problem) {
      if (!problem.passing) unanswered.delete(element);
      if (output) render(output, sentence(problem.message));
      else notify(problem.message, "bad");
    }
    element.ariaBusy = null;
    reload();
  }
  function onkeydown({ key, ctrlKey, metaKey, target }) {
    if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea")) target.form.requestSubmit();
  }
  return h(`form.${selector}`, { onsubmit, onkeydown }, children);
}

/** A request that got no answer may have arrived, so sending it again keeps its idempotency key. */
function onceFor(element, values) {
  const content = JSON.stringify(values);
  if (unanswered.get(element)?.content !== content) {
    unanswered.set(element, { content, once: crypto.getRandomValues(new Uint32Array(4)).join("-") });
  }
  return unanswered.get(element).once;
}

/** A button that is a whole form. One that takes another's place and `id` gets its focus too. */
export const action = (words, send, id) => form(words.toLowerCase(), send, h("button", { id }, words));

/** Opens the dialog. Opened again for the same `subject`, it still holds what was typed. */
export function ask({ subject, title, confirm, tone = "primary", send }, ...fields) {
  const dialog = document.getElementById("dialog");
  const buttons = h(
    "div.buttons",
    h("button", { type: "button", onclick: () => dialog.close() }, "Close"),
    h("button", { class: tone }, confirm),
  );
  const content = form("stack", send, h("h2", { id: "dialog-title" }, title), fields, h("output"), buttons);
  render(dialog, h("div", { key: `${title} ${subject}` }, content));
  render(dialog.querySelector("output"));
  if (!dialog.open) dialog.showModal();
}
