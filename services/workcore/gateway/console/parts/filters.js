// Choices that narrow a page, and are kept in its address.

import { adjust } from "../lib/route.js";
import { select } from "./pieces.js";

export function filter(name, label, options, chosen = "") {
  const onchange = ({ target }) => adjust({ [name]: target.value });
  return select({ id: name, "aria-label": label, onchange }, options, chosen);
}

export function projectFilter(projects, chosen) {
  const names = projects.map((each) => each.name);
  return names.length > 1 && filter("project", "Project", [["", "All projects"], ...names], chosen);
}
