// Signs in, shows the page that the address names, and reads it again whenever something happens.
//
// A page exports `load(route)`, `view(data, route)` and `title(data)`. It may export `hasClocks`, to be
// drawn each second, and `follows(subject, route)`, to say which events it is read again for.

import { get, isSignedIn } from "./lib/api.js";
import { h, render } from "./lib/dom.js";
import { listen, paced } from "./lib/live.js";
import { setClock } from "./lib/phrases.js";
import { here } from "./lib/route.js";
import * as fleet from "./pages/fleet.js";
import { followSignInLink, signInPage } from "./pages/sign-in.js";
import * as stats from "./pages/stats.js";
import * as work from "./pages/work.js";
import * as works from "./pages/works.js";
import { header } from "./parts/header.js";
import { obeyKeys } from "./parts/keys.js";
import { empty, sentence } from "./parts/pieces.js";

const PAGES = new Map(Object.entries({ works, work, fleet, stats }));
const main = document.getElementById("page");
const frame = { me: null, connected: true, needed: "" };
let shown = null;
let readings = 0;

const pageOf = (route) => PAGES.get(route.page) ?? works;
const subjectOf = (route) => `${route.page} ${route.key}`;

function draw() {
  render(document.getElementById("top"), header({ ...frame, page: here().page }));
  if (!shown) return;
  const { route, data, problem } = shown;
  const content = data
    ? [problem && h("p.callout.bad", sentence(problem.message)), pageOf(route).view(data, route)]
    : empty(problem.status === 404 ? "Not found" : "This cannot be shown", sentence(problem.message));
  render(main, h("div.stack", { key: subjectOf(route) }, content));
  const title = data ? `${pageOf(route).title(data)} · Workcore` : "Workcore";
  document.title = frame.needed ? `(${frame.needed}) ${title}` : title;
}

async function readPage() {
  const [route, reading] = [here(), (readings += 1)];
  const isSame = shown && subjectOf(shown.route) === subjectOf(route);
  const result = await pageOf(route)
    .load(route)
    .then(
      (data) => ({ route, data }),
      // What was read last stays, and with it whatever is being typed.
      (problem) => (isSame ? { ...shown, problem } : { route, problem }),
    );
  if (reading !== readings) return;
  const hasMoved = shown && !isSame;
  shown = result;
  main.classList.remove("loading");
  draw();
  if (hasMoved) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
}

async function readFrame() {
  try {
    const [me, { needs_person: lane }] = await Promise.all([
      get("console/whoami"),
      get("board", { limit: 20 }),
    ]);
    // Another tab signed in elsewhere, and the event stream is still that of the former space.
    if (frame.me && frame.me.space !== me.space) location.reload();
    setClock(me.now);
    Object.assign(frame, {
      me,
      needed: lane.works.length ? `${lane.works.length}${lane.more ? "+" : ""}` : "",
    });
  } catch {
    frame.connected = false;
  }
  draw();
}

function run() {
  const [refreshPage, refreshFrame] = [paced(readPage, 400), paced(readFrame, 2_000)];
  addEventListener("hashchange", () => {
    if (here().page === "sign-in") return location.reload();
    main.classList.add("loading");
    return readPage();
  });
  addEventListener("stale", refreshPage);
  document.addEventListener("visibilitychange", () => document.hidden || refreshPage());
  listen(({ connected, subject }) => {
    frame.connected = connected;
    if (!connected) return draw();
    refreshFrame();
    if (!document.hidden && (pageOf(here()).follows?.(subject, here()) ?? true)) refreshPage();
  });
  setInterval(() => !document.hidden && pageOf(here()).hasClocks && draw(), 1_000);
  obeyKeys();
  draw();
  readFrame();
  readPage();
}

const refusal = await followSignInLink();
if (isSignedIn()) {
  run();
} else {
  render(main, signInPage(refusal));
  addEventListener("hashchange", () => location.reload());
}
