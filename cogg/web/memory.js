// Notes with their versions, and a search of everything that the subject remembers.

import { get } from "./api.js";
import { button, disclosure, empty, fill, h, passage, prose, sync, tag } from "./dom.js";
import { forgetButton } from "./forget.js";
import { time, words } from "./format.js";
import { Pages } from "./paging.js";

const KINDS = { message: "you said", reply: "it said", imported: "imported" };

export function memory(subject) {
  const notes = new Pages(`${subject.path}/notes`, "notes", { limit: 50 });
  const [title, list, none, wholesale] = [h("h2"), h("ul.card"), h("", { role: "status" }), h("")];
  const older = button("", "Older notes", () => notes.more().then(draw), { hidden: true });
  let query = "";

  function draw() {
    fill(title, "Notes");
    sync(list, notes.items.toReversed(), (note) => noteRow(subject, note));
    const hint = "Every message is remembered all the same, and the search finds it.";
    fill(none, !notes.items.length && empty("No notes yet", hint));
    older.hidden = notes.next == null;
  }

  async function search() {
    const { items, warning } = await get(`${subject.path}/recall`, { query, limit: 30 });
    fill(title, "Best matches");
    sync(list, items, (item) => itemRow(subject, item));
    const nothing = !items.length && empty("Nothing matches", "Try other words, or fewer.");
    fill(none, nothing, warning && h("p.meta", prose(warning)));
    older.hidden = true;
  }

  const form = searchForm("Search messages and notes", (text) => {
    query = text;
    fill(wholesale, text && forgetButton(subject, { text }, "Forget these words everywhere…"));
    subject.refresh();
  });
  return {
    node: h("section.page", h("h1", "Memory"), form, h(".heading", title, wholesale), list, none, older),
    refresh: () => (query ? search() : notes.refresh().then(draw)),
  };
}

export function searchForm(label, onSearch) {
  const input = h("input", { id: "search", type: "search", placeholder: label, ariaLabel: label });
  input.oninput = () => input.value || onSearch("");
  const onsubmit = (event) => (event.preventDefault(), onSearch(input.value.trim()));
  return h("form.row", { role: "search", onsubmit }, input, h("button", "Search"));
}

function noteRow(subject, note) {
  const doubtful = note.validity && note.validity !== "current" && tag(words(note.validity), "warn");
  const marks = [
    tag(note.type),
    note.pinned && tag("pinned", "good"),
    note.closed && tag("closed"),
    note.inferred && tag("inferred"),
  ];
  const about = h("p.meta", h("code", note.key), marks, doubtful, time(note.at));
  const history =
    note.version > 1 && disclosure("", `History (${note.version} versions)`, () => versions(subject, note.key));
  return h("li.entry", h("", h("p.text", note.text), about, history), forgetButton(subject, { key: note.key }));
}

function itemRow(subject, item) {
  if (item.kind === "note") return noteRow(subject, item);
  const about = h("p.meta", h("code", item.id), tag(item.speaker ?? KINDS[item.kind] ?? item.kind), time(item.at));
  return h("li.entry", h("", h("p.text", passage(item.text)), about), forgetButton(subject, { id: item.id }));
}

async function versions(subject, key) {
  const { notes, next } = await get(`${subject.path}/notes/history`, { key });
  const version = (it) =>
    h("li", h("p.text", it.text), h("p.meta", `version ${it.version} · by the ${it.by} · `, time(it.at)));
  return [h("ol.history", notes.toReversed().map(version)), next != null && h("p.meta", "And earlier ones.")];
}
