// The frame: signing in, choosing a subject and a view, and keeping the view current.
//
// A view is a function from a subject to `{node, refresh(status)}`. At each event of the stream it reads again.

import * as api from "./api.js";
import { approvals } from "./approvals.js";
import { beliefs } from "./beliefs.js";
import { budget } from "./budget.js";
import { chat } from "./chat.js";
import { button, fill, h, problem, prose, sync } from "./dom.js";
import { number, words } from "./format.js";
import { follow } from "./live.js";
import { memory } from "./memory.js";
import { timeline } from "./timeline.js";
import { wakes } from "./wakes.js";

const VIEWS = { chat, timeline, wakes, budget, memory, beliefs, approvals };
const LAST_SUBJECT = "cogg.subject";
const BETWEEN_READS = 100; // milliseconds, however fast the events come
const part = (id) => document.getElementById(id);

let subject; // what its views share
let view;
const visited = new Map(); // so that a draft, or a message that was not sent, outlasts a look at another subject
let unread = 0;

const address = (name, viewName) => `#/${encodeURIComponent(name)}/${viewName}`;

async function route() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", location.pathname);
    await api.signInWithCode(code).catch((error) => fill(part("sign-in-error"), prose(error.message)));
  }
  if (!api.signedIn()) return showSignIn();
  const [, asked, viewName, detail] = location.hash.split("/");
  if (!subject || asked !== encodeURIComponent(subject.name)) {
    const names = await listSubjects().catch(retry);
    if (!names) return;
    const name = names.find((it) => encodeURIComponent(it) === (asked ?? localStorage.getItem(LAST_SUBJECT)));
    enter(name ?? names[0]);
  }
  show(Object.hasOwn(VIEWS, viewName) ? viewName : "chat", detail);
  if (document.activeElement === document.body && matchMedia("(pointer: fine)").matches) part("message")?.focus();
}

/** Each subject is a model, and that list opens no store. */
async function listSubjects() {
  const names = (await api.get("v1/models")).data.map((it) => it.id);
  sync(part("subject"), names, (name) => h("option", name));
  return names;
}

function retry(error) {
  if (!api.signedIn()) return;
  fill(part("connection"), prose(error.message));
  setTimeout(route, 2000);
}

function showSignIn() {
  subject?.leave.abort();
  subject = view = undefined;
  visited.clear();
  document.querySelector("dialog")?.close();
  for (const id of ["view", "standing", "subject", "connection"]) fill(part(id));
  [part("app").hidden, part("signed-out").hidden, document.title] = [true, false, "cogg"];
}

function enter(name) {
  subject?.leave.abort();
  const path = `v1/subjects/${encodeURIComponent(name)}`;
  const kept = visited.get(name) ?? { name, path, refresh, draft: "", sending: [], unperceived: {} };
  visited.set(name, (subject = Object.assign(kept, { leave: new AbortController() })));
  localStorage.setItem(LAST_SUBJECT, encodeURIComponent(name));
  part("subject").value = name;
  for (const id of ["standing", "connection", "sign-in-error"]) fill(part(id));
  fill(
    part("views"),
    Object.keys(VIEWS).map((it) => h("a", { href: address(name, it), id: `to-${it}` }, it, h("span"))),
  );
  [part("app").hidden, part("signed-out").hidden] = [false, true];

  let connections = 0;
  follow(`${path}/events`, subject.leave.signal, heard, (lost) => {
    fill(part("connection"), lost && prose(`Reconnecting… ${lost.body?.error?.message ?? "Is `cogg up` running?"}`));
    if (!lost && connections++) restart(); // something may have been forgotten meanwhile
  });
}

function heard(kind, payload) {
  if (payload.changed?.includes("erasure")) return restart();
  if (payload.speech && document.hidden) unread++;
  refresh();
}

function show(name, detail) {
  history.replaceState(null, "", address(subject.name, name));
  for (const link of part("views").children) link.ariaCurrent = link.id === `to-${name}` ? "page" : null;
  view = { name, failure: h(""), ...VIEWS[name](subject, detail) };
  fill(part("view"), view.failure, view.node).ariaBusy = "true";
  refresh();
}

function restart() {
  const focused = part("view").contains(document.activeElement) && document.activeElement.id;
  show(view.name);
  part(focused)?.focus();
}

let reading, again;
async function refresh() {
  again = true;
  if (reading) return;
  for (reading = true; again && view; await new Promise((resolve) => setTimeout(resolve, BETWEEN_READS))) {
    again = false;
    const [of, shown] = [subject, view];
    try {
      const [status, waiting] = await Promise.all([api.get(`${of.path}/state`), api.get(`${of.path}/approvals`)]);
      if (shown !== view) continue;
      of.decisions = [...waiting.unknown_outcomes, ...waiting.approvals];
      drawStanding(status);
      await shown.refresh(status);
      fill(shown.failure);
    } catch (error) {
      fill(shown.failure, !part("connection").textContent && problem(error));
    }
    if (shown === view) part("view").ariaBusy = null;
  }
  reading = false;
}

function drawStanding({ lifecycle, tick, reason }) {
  subject.held = ["suspended", "stopped"].includes(lifecycle);
  fill(hold, subject.held ? "Resume" : "Suspend");
  const state = h(`p.lifecycle.${lifecycle}`, h("b", words(lifecycle)), ` · tick ${number(tick)}`);
  fill(part("standing"), h(".now", state, h("p.reason", { title: reason }, prose(reason))));
  const waiting = subject.decisions.length;
  fill(part("to-approvals").lastChild, waiting && h("span.badge", String(waiting)));
  document.title = `${unread ? `(${unread}) ` : ""}${subject.name} · cogg`;
}

const hold = button(".quiet", "Suspend", () =>
  api.post(`${subject.path}/${subject.held ? "resume" : "suspend"}`).then(refresh),
);
fill(part("hold"), hold);
part("subject").onchange = (event) => (location.hash = address(event.target.value, view.name));
part("sign-out").onclick = api.signOut;
part("signed-out").onsubmit = async (event) => {
  event.preventDefault();
  try {
    await api.signInWithToken(part("token").value.trim());
    event.target.reset();
    route();
  } catch (error) {
    fill(part("sign-in-error"), prose(error.message));
  }
};
api.session.addEventListener("signed-out", showSignIn);
window.addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => document.hidden || ((unread = 0), refresh()));
setInterval(() => {
  // No event tells of these: budgets and the chart move with time alone, and subjects come and go.
  if (view && !document.hidden) listSubjects().then(refresh, refresh);
}, 15_000);
route();
