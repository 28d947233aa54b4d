// Coming wakes on a chart of time from now: a ring where each was asked for, and a dot where it was granted.

import { remove } from "./api.js";
import { button, empty, fill, h, sync, tag } from "./dom.js";
import { secondsUntil, span, time, words } from "./format.js";
import { inboxRow } from "./inbox.js";

const MARKS = [
  ["now", 0],
  ["1 min", 60],
  ["10 min", 600],
  ["1 h", 3_600],
  ["1 day", 86_400],
  ["1 week", 604_800],
  ["1 year", 31_536_000],
];
const BEND = 15; // seconds: the scale is linear below this, and logarithmic above
const MOST = 200;

export function wakes(subject) {
  const [axis, rows, none, inbox] = [h(".axis", { ariaHidden: "true" }), h("ul"), h(""), h("ul.card")];
  const legend = h("p.legend.meta", h("i.asked"), "asked for", h("i.granted"), "granted");
  const chart = h(".chart.card", { hidden: true }, h(".head", legend, axis), rows);
  const waiting = h("", { hidden: true }, h("h2", "In the inbox"), inbox);

  return {
    node: h("section.page", h("h1", "Coming wakes"), chart, none, waiting),
    refresh({ wakes: all, pending }) {
      const coming = all.slice(0, MOST);
      const furthest = Math.max(600, ...coming.map((it) => (it.due_at ? secondsUntil(it.due_at) : 0)));
      const end = MARKS.find(([, at]) => at >= furthest)?.[1] ?? furthest;
      const place = (seconds) => `${(100 * Math.log1p(Math.max(0, seconds) / BEND)) / Math.log1p(end / BEND)}%`;
      const marks = MARKS.filter(([, at]) => at <= end);

      fill(
        axis,
        marks.map(([label, at]) => h("span", { "--at": place(at) }, label)),
      );
      sync(rows, coming, (wake) => row(subject, wake));
      coming.forEach((wake, at) => plot(rows.children[at].querySelector(".track"), wake, marks, place));
      chart.hidden = !coming.length;
      fill(
        none,
        coming.length ? all.length > MOST && h("p.meta", `And ${all.length - MOST} later ones.`) : nothing(subject),
      );
      sync(inbox, pending.slice(0, MOST), (occasion) => inboxRow(subject, occasion));
      waiting.hidden = !pending.length;
    },
  };
}

const nothing = ({ name }) => empty("No wake is coming", `${name} sleeps until someone writes. Ask it for a reminder.`);

function row(subject, { key, kind, owner, reason, due_at, requested_at, clamps, cron, reminder }) {
  const late = due_at && requested_at && secondsUntil(due_at) - secondsUntil(requested_at);
  const why = [late >= 1 && `${span(late)} later than asked`, ...clamps.map(words)].filter(Boolean).join(" · ");
  const cancel = () => remove(`${subject.path}/wakes`, { key }).then(subject.refresh);
  return h(
    "li",
    h(
      "",
      h("p.text", reason || key),
      h(
        "p.meta",
        due_at ? time(due_at, { seconds: true }) : words(kind),
        cron && h("code", cron),
        tag(reminder ? "reminder" : owner),
      ),
      why && h("p.meta.late", why),
    ),
    h(".track", { role: "img" }),
    ["subject", "person"].includes(owner) &&
      button(".quiet", "Cancel", cancel, { ariaLabel: `Cancel ${reason || key}` }),
  );
}

function plot(track, { due_at, requested_at }, marks, place) {
  const grid = marks.map(([, at]) => h("i.grid", { "--at": place(at) }));
  if (!due_at) return (fill(track, grid).ariaLabel = "It waits for an event.");
  const [asked, granted] = [secondsUntil(requested_at ?? due_at), secondsUntil(due_at)];
  track.title = track.ariaLabel = `Asked for in ${span(asked)}, granted in ${span(granted)}.`;
  const [from, to] = [place(asked), place(granted)];
  fill(
    track,
    grid,
    h("i.delay", { "--at": from, "--to": to }),
    h("i.asked", { "--at": from }),
    h("i.granted", { "--at": to }),
  );
}
