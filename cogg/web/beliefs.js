// What the subject believes, and the claims, past and present, that each belief rests on.

import { button, empty, fill, h, sync, tag } from "./dom.js";
import { forgetButton } from "./forget.js";
import { count, time, words } from "./format.js";
import { searchForm } from "./memory.js";
import { Pages } from "./paging.js";

const [LISTED, SEARCHED] = [100, 1000]; // in a page
const TONES = { accepted: "good", contested: "bad", uncertain: "warn" };

const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function beliefs(subject) {
  const slots = new Pages(`${subject.path}/beliefs`, "beliefs", { limit: LISTED });
  const [list, none] = [h("ul.card"), h("", { role: "status" })];
  const older = button("", "Older beliefs", () => slots.more().then(draw), { hidden: true });
  let query = "";

  function draw() {
    // A basis has the time of the reading, which would redraw every row each time.
    const all = slots.items.map(({ subject: entity, predicate, slot_status, accepted_values, candidates }) => ({
      entity,
      predicate,
      slot_status,
      accepted_values,
      claims: candidates.flatMap(({ value, claims }) => claims.map((claim) => ({ value, ...claim }))),
    }));
    const text = (it) =>
      [it.entity, it.predicate, ...it.claims.map((claim) => shown(claim.value))].join(" ").toLowerCase();
    const found = all.filter((it) => query.split(/\s+/).every((word) => text(it).includes(word)));
    sync(list, found.toReversed(), (belief) => row(subject, belief));
    const hint = slots.next == null ? "Try other words, or fewer." : "Older beliefs have not been searched yet.";
    const first = "A belief forms from a claim about someone or something, such as where they live.";
    fill(none, !found.length && (query ? empty("Nothing matches", hint) : empty("No beliefs yet", first)));
    older.hidden = slots.next == null;
  }

  const form = searchForm("Search beliefs", (text) => {
    query = text.toLowerCase();
    slots.query.limit = query ? SEARCHED : LISTED;
    subject.refresh();
  });
  return {
    node: h("section.page", h("h1", "Beliefs"), form, list, none, older),
    refresh: () => slots.refresh().then(draw),
  };
}

function row(subject, { entity, predicate, slot_status, accepted_values, claims }) {
  const live = claims.filter((it) => it.eligible && it.stance === "support").map((it) => it.value);
  const values = new Set((accepted_values.length ? accepted_values : live).map(shown));
  const newestFirst = claims.toSorted((one, other) => new Date(other.asserted_at) - new Date(one.asserted_at));
  return h(
    "li",
    h("p.meta", `${entity} · ${predicate}`),
    h(
      "p.text",
      h("b", [...values].join(accepted_values.length ? ", " : " or ") || "Nothing holds now"),
      " ",
      tag(slot_status, TONES[slot_status]),
    ),
    h(
      "details",
      h("summary", `History (${count(claims.length, "claim")})`),
      h(
        "ol.history",
        newestFirst.map((it) => claimRow(subject, it)),
      ),
    ),
  );
}

function claimRow(subject, { key, value, by, stance, mode, eligible, validity, valid_from, valid_until, asserted_at }) {
  const during = [valid_from && [" · from ", time(valid_from)], valid_until && [" · until ", time(valid_until)]];
  const marks = [
    stance !== "support" && tag(stance, "warn"),
    !eligible && tag("not counted now"),
    validity !== "current" && tag(words(validity), "warn"),
  ];
  const about = h("p.meta", `${mode} by ${by} · `, time(asserted_at), during);
  return h("li.entry", h("", h("p.text", shown(value), " ", marks), about), forgetButton(subject, { key }));
}
