// Numbers, times and other people's text, in words.

const ESCAPE_SEQUENCE = /\x1b(?:\[[ -?]*[@-~]?|[\]PX^_][^\x07\x1b\n]*|[ -/]*[0-~]?)/g;
const OBEYED_CHARACTER = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Gives the text without a terminal's escape sequences, and without the marks that reorder a line. */
export const plain = (text) => (text ?? "").replace(ESCAPE_SEQUENCE, "").replace(OBEYED_CHARACTER, "");

/** Makes such characters visible, since in code under review they must be seen. */
export const visible = (text) =>
  text
    .replace(/\r$/, "")
    .replace(OBEYED_CHARACTER, (found) => `‹U+${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`);

export const number = (value) => value.toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const compact = (value) => value.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
export const tokens = (usage) => usage.input_tokens + usage.output_tokens;
export const shortCommit = (commit) => commit.slice(0, 7);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const dollars = (value) =>
  value > 0 && value < 0.005 ? "<$0.01" : value.toLocaleString("en-US", { style: "currency", currency: "USD" });

/** `QA_REVIEW` becomes "QA review". A name that has lower-case letters is its author's own spelling. */
export function words(name) {
  if (name !== name.toUpperCase()) return name;
  const word = (part) => (["QA", "CI", "UI", "PM", "SDR"].includes(part) ? part : part.toLowerCase());
  return capital(name.split("_").map(word).join(" "));
}

export function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds) / 1000;
  if (seconds < 10) return `${+seconds.toFixed(1)}s`;
  const units = [
    ["d", 86400],
    ["h", 3600],
    ["m", 60],
    ["s", 1],
  ];
  const first = units.findIndex(([, size]) => seconds >= size);
  const [[unit, size], [smallUnit, smallSize] = []] = units.slice(first);
  const rest = smallUnit ? Math.floor((seconds % size) / smallSize) : 0;
  return `${Math.floor(seconds / size)}${unit}${rest ? ` ${rest}${smallUnit}` : ""}`;
}

let skew = 0;

/** Ages are measured on the coordinator's clock, which may differ from the browser's. */
export const setClock = (time) => (skew = Date.parse(time) - Date.now());
export const now = () => Date.now() + skew;

export function ago(time) {
  const age = now() - Date.parse(time);
  return age < 60_000 ? "just now" : `${duration(age).split(" ")[0]} ago`;
}

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (time) => format.format(new Date(time));
};
const MINUTE = { hour: "2-digit", minute: "2-digit" };
export const clock = formatter({ ...MINUTE, second: "2-digit" });
export const minute = formatter(MINUTE);
export const dayAndMinute = formatter({ month: "short", day: "numeric", ...MINUTE });
export const dayAndClock = formatter({ month: "short", day: "numeric", ...MINUTE, second: "2-digit" });

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

/** Gives at most `most` round times between two others, each with its label and its place from 0 to 1. */
export function timeTicks(start, end, most) {
  const least = (end - start) / 1000 / most;
  const step = 1000 * (STEPS.find((seconds) => seconds >= least) ?? 86400 * Math.ceil(least / 86400));
  const label = step < 60_000 ? clock : end - start < 86_400_000 ? minute : dayAndMinute;
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
    ticks.push({ label: label(time), place: (time - start) / (end - start) });
  }
  return ticks;
}
