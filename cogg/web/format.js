// Times, numbers and names for people. Times are on the browser's clock.

import { h } from "./dom.js";

const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["min", 60],
  ["s", 1],
];

export const words = (name) => name.toLowerCase().replaceAll("_", " ");
export const number = (value) => value.toLocaleString(undefined, { maximumFractionDigits: value < 1 ? 4 : 2 });
export const count = (many, noun) => `${number(many)} ${noun}${many === 1 ? "" : "s"}`;

export function time(iso, { seconds = false } = {}) {
  const [at, now] = [new Date(iso), new Date()];
  const parts = { hour: "numeric", minute: "2-digit", ...(seconds && { second: "2-digit" }) };
  if (at.toDateString() !== now.toDateString()) Object.assign(parts, { day: "numeric", month: "short" });
  if (at.getFullYear() !== now.getFullYear()) parts.year = "numeric";
  return h("time", { dateTime: iso, title: at.toLocaleString() }, at.toLocaleString(undefined, parts));
}

/** As in "2 h 5 min". */
export function span(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const first = UNITS.findIndex(([, size]) => whole >= size);
  if (first < 0) return "0 s";
  const [[large, size], [small, step] = []] = UNITS.slice(first);
  const rest = Math.floor((whole % size) / step);
  return `${Math.floor(whole / size)} ${large}${rest ? ` ${rest} ${small}` : ""}`;
}

export const secondsUntil = (iso) => (new Date(iso) - Date.now()) / 1000;

/** JSON in which nothing can hide: characters that are invisible, or that reorder text, are written as escapes. */
export function exactly(value) {
  const escaped = (unit) => `\\u${unit.charCodeAt().toString(16).padStart(4, "0")}`;
  const hidden = /(?![\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
  return JSON.stringify(value, null, 2).replace(hidden, (found) => found.split("").map(escaped).join(""));
}
