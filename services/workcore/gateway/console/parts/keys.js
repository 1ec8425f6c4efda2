// The keyboard's short cuts. Tab and Enter reach everything without them.

import { askToStart } from "./start.js";

const SHORT_CUTS = {
  "/": () => document.getElementById("search")?.select(),
  n: askToStart,
  j: () => step(1),
  k: () => step(-1),
};

function step(by) {
  const stops = [...document.querySelectorAll("[data-stop]")];
  stops[Math.max(stops.indexOf(document.activeElement) + by, 0)]?.focus();
}

export function obeyKeys() {
  addEventListener("keydown", (event) => {
    const isTyping = event.target.closest("input, textarea, select, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !SHORT_CUTS[event.key]) return;
    event.preventDefault();
    SHORT_CUTS[event.key]();
  });
}
