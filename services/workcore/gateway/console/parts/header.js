// The bar at the top of every page.

import { signOut } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/route.js";
import { askToStart } from "./start.js";

const PLACES = { works: "Works", fleet: "Fleet", stats: "Stats" };

export function header({ page, me, connected, needed }) {
  const current = page === "work" ? "works" : page;
  const place = ([name, words]) =>
    h(
      "a",
      { href: link({ page: name }), "aria-current": name === current && "page" },
      words,
      name === "works" && needed && h("span.tally.warn", { title: "Need a person" }, needed),
    );
  return [
    h("button.skip", { onclick: () => document.getElementById("page").focus() }, "Skip to the page"),
    h(
      "a.brand",
      { href: "#/" },
      h("img", { src: "console/icon.svg", alt: "Workcore" }),
      h("span", "Workcore"),
    ),
    h("nav", Object.entries(PLACES).map(place)),
    h(
      "span.link",
      { role: "status", class: connected ? "good" : "bad" },
      connected ? "Live" : "Reconnecting…",
    ),
    me && h("span.me", me.space === "default" ? me.name : `${me.name} in ${me.space}`),
    h("button.quiet.leave", { onclick: signOut }, "Sign out"),
    h("button.primary", { onclick: askToStart, "aria-keyshortcuts": "n" }, "New Work"),
  ];
}
