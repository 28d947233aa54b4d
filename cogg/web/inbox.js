// Occasions that wait in the inbox, and what a person can do about them.

import { post, remove } from "./api.js";
import { button, h, tag } from "./dom.js";
import { time, words } from "./format.js";

export function remedies(subject, { id, state, code }) {
  const path = `${subject.path}/inbox/${id}`;
  return [
    tag(code ? `${words(state)}: ${words(code)}` : words(state), state === "pending" ? "" : "warn"),
    state !== "pending" && button(".quiet", "Retry", () => post(`${path}/retry`).then(subject.refresh)),
    button(".quiet", "Drop", () => remove(path).then(subject.refresh)),
  ];
}

export function inboxRow(subject, occasion) {
  const about = h("p.meta", words(occasion.kind), " · ", time(occasion.at));
  return h("li.entry", h("", h("p.text", occasion.excerpt), about), h(".actions", remedies(subject, occasion)));
}
