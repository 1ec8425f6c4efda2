// Hears the space's events. They only say when to read again; what is shown always comes from /v1.

import { chunks, get, query, request } from "./api.js";

const SILENCE_MS = 30_000; // The gateway says something every ten seconds.
const LONGEST_PAUSE_MS = 5_000;
const SETTLED_MS = 1_000;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** `hear` gets `{ connected, subject }`. Without a subject, anything may have changed. */
export function listen(hear) {
  // A browser has six connections to a host, so one tab listens for all. Plain HTTP has no locks.
  if (!navigator.locks) return follow(hear);
  const tabs = new BroadcastChannel("workcore.events");
  tabs.onmessage = ({ data }) => hear(data);
  return navigator.locks.request(tabs.name, () =>
    follow((news) => {
      tabs.postMessage(news);
      hear(news);
    }),
  );
}

async function follow(tell) {
  for (let failures = 0; ; failures += 1) {
    const stop = new AbortController();
    let watchdog = setTimeout(() => stop.abort(), SILENCE_MS);
    try {
      const { now } = await get("console/whoami");
      let rest = "";
      for await (const chunk of chunks(
        await request(`events?${query({ since: now })}`, { signal: stop.signal }),
      )) {
        failures = 0;
        clearTimeout(watchdog);
        watchdog = setTimeout(() => stop.abort(), SILENCE_MS);
        const lines = (rest + chunk).split("\n");
        rest = lines.pop();
        for (const subject of new Set(lines.flatMap(subjectOf))) tell({ connected: true, subject });
      }
    } catch {
      tell({ connected: false });
    }
    clearTimeout(watchdog);
    await pause(Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS));
  }
}

function subjectOf(line) {
  if (line.startsWith("data: ")) return [JSON.parse(line.slice(6)).subject];
  return line.startsWith(":") ? [undefined] : [];
}

/** Reads at once, but never twice at a time; and once more later, as an event can outrun the ledger. */
export function paced(read, restMs) {
  let reading = false;
  let wanted = false;
  let settling;
  async function run() {
    wanted = true;
    if (reading) return;
    reading = true;
    while (wanted) {
      wanted = false;
      await read().catch(reportError);
      await pause(restMs);
    }
    reading = false;
  }
  return () => {
    clearTimeout(settling);
    settling = setTimeout(run, SETTLED_MS);
    run();
  };
}
