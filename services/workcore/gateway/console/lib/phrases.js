// Times, sizes and costs in a few words.

const TIME = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const DATE_AND_TIME = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
let clockError = 0;

/** Times come from the gateway's clock, so they are compared with it. */
export const setClock = (time) => (clockError = Date.parse(time) - Date.now());
export const secondsSince = (time) => (Date.now() + clockError - Date.parse(time)) / 1000;

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const spaced = (name) => name.replaceAll("_", " ");
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const commit = (id) => id?.slice(0, 10);

export function duration(seconds) {
  const whole = Math.round(Math.max(seconds, 0));
  const minutes = Math.floor(whole / 60);
  if (!minutes) return whole ? `${whole}s` : "<1s";
  return minutes < 60 ? `${minutes}m ${whole % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function ago(time) {
  const seconds = secondsSince(time);
  const [size, unit] =
    [
      [86_400, "d"],
      [3_600, "h"],
      [60, "m"],
    ].find(([size]) => seconds >= size) ?? [];
  return size ? `${Math.floor(seconds / size)}${unit} ago` : "just now";
}

/** In local time, with the date unless it is today. */
export function clock(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return (isToday ? TIME : DATE_AND_TIME).format(date);
}

export function cost(usd, known = true) {
  if (usd == null) return "unknown";
  const sum = usd > 0 && usd < 0.005 ? "<$0.01" : DOLLARS.format(usd);
  return known ? sum : `${sum} + unknown`;
}

export function tokens({ input_tokens: input, output_tokens: output, cached_tokens: cached }) {
  if (input == null && output == null) return null;
  return joined(
    `${number(input ?? 0)} in`,
    `${number(output ?? 0)} out`,
    cached && `${number(cached)} cached`,
  );
}

const AWAITED = {
  capability: "Cannot start",
  runner: "Waits for a runner",
  quota: "Waits for quota",
  login: "Needs a login",
  fix: "Needs a fix",
  answer: "Has a question",
  approval: "Needs approval",
  resume: "Paused",
  pick: "Ready to pick",
};

export const standing = ({ status, awaits }) => AWAITED[awaits] ?? status[0].toUpperCase() + status.slice(1);
