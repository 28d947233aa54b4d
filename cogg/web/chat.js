// The conversation: what was said to the subject, and what it said, asked or not.

import { post } from "./api.js";
import { actionState, decision } from "./approvals.js";
import { button, empty, fill, h, passage, prose, sync } from "./dom.js";
import { time, words } from "./format.js";
import { remedies } from "./inbox.js";
import { Commits } from "./paging.js";

const ENOUGH = 10; // exchanges to open with
const MOST_PAGES = 5; // to read for them, through ticks that said nothing
const MOST_BYTES = 25 * 2 ** 20;
const MOST_WAITING = 2; // requests that wait for their reply, each on one of a browser's six connections

let waiting = 0;

const isMessage = (kind) => kind === "external_message";
const opening = (text) => [...text.slice(0, 400)].slice(0, 200).join(""); // as much as the inbox lists
const inChat = (commit) => isMessage(commit.occasion_kind) || commit.speech != null || commit.action;

export function chat(subject) {
  const commits = new Commits(subject);
  const log = h("", { role: "log", ariaLabel: "Conversation" });
  const [start, coming] = [h(".start"), h("", { ariaLive: "polite" })];
  const scroller = h(".scroller", { tabIndex: 0, role: "region", ariaLabel: "Chat" }, h(".column", start, log, coming));
  const earlier = button(".quiet", "Earlier", () => readBack(said().length + ENOUGH).then(draw));
  const said = () => commits.items.filter(inChat);
  let status;

  async function readBack(wanted) {
    for (let page = 0; page < MOST_PAGES && commits.next != null && said().length < wanted; page++)
      await commits.more();
  }

  function draw() {
    if (!status) return;
    const rows = unsettled(subject, status, commits.items);
    const stuck = status.pending.filter((it) => isMessage(it.kind) && it.state !== "pending");
    const hello = () => empty(`Say hello to ${subject.name}`, "Its replies and reminders appear here as they come.");
    sync(start, [[commits.next != null, said().length + rows.length + stuck.length > 0]], ([more, any]) =>
      more ? earlier : any ? h("") : hello(),
    );
    const exchanges = said().map((commit) => ({
      ...commit,
      unperceived: subject.unperceived[commit.occasion],
      undecided: subject.decisions.find((it) => it.id === commit.action?.id),
    }));
    // One that is held or set aside stays where it was sent, or it would stand below every later reply.
    for (const occasion of stuck.filter(({ id }) => !exchanges.some((it) => it.occasion === id))) {
      const later = exchanges.findIndex((it) => Number(it.occasion) > Number(occasion.id));
      exchanges.splice(later < 0 ? exchanges.length : later, 0, { stuck: occasion });
    }
    sync(log, exchanges, (it) => (it.stuck ? storedRow(subject, it.stuck) : exchange(subject, it)));
    sync(coming, rows, (row) => pendingRow(subject, row, send));
  }

  async function send(message) {
    delete message.error;
    draw();
    scroller.scrollTop = 0;
    const prefer = ++waiting > MOST_WAITING && { Prefer: "respond-async" };
    try {
      const { text, key } = message;
      const headers = { "Idempotency-Key": key, ...prefer };
      const attachments = await Promise.all(message.files.map(encoded));
      const reply = await post(`${subject.path}/messages`, { text, attachments }, headers);
      message.occasion = reply.occasion;
      subject.unperceived[reply.occasion] = reply.unperceived;
    } catch (error) {
      // With an occasion it is stored, and the inbox says what it waits for.
      if (!(message.occasion = error.body?.occasion)) message.error = error.message;
    }
    waiting--;
    draw();
    subject.refresh();
  }

  return {
    node: h("section.chat", h("h1.unseen", "Chat"), scroller, composer(subject, send)),
    async refresh(now) {
      const stored = subject.sending.filter((it) => it.occasion);
      await commits.refresh();
      if (!status) await readBack(ENOUGH);
      status = now;
      subject.sending = subject.sending.filter((it) => !stored.includes(it));
      draw();
    },
  };
}

/** What comes after the last commit: the inbox's messages, and those on their way there. */
function unsettled(subject, status, commits) {
  const done = new Set(commits.map((it) => it.occasion));
  const stored = status.pending.filter((it) => isMessage(it.kind) && !done.has(it.id));
  const arrived = (message) =>
    [
      ...stored.map((it) => [it.id, it.excerpt]),
      ...commits.map((it) => [it.occasion, it.tick > message.after && it.heard]),
    ].some(([id, text]) => id === message.occasion || (text && text.startsWith(opening(message.text))));
  const busy = ["deliberating", "committing"].includes(status.lifecycle);
  const rows = [
    ...stored.filter((it) => it.state === "pending").map((occasion) => ({ occasion })),
    ...subject.sending.filter((it) => it.error || !arrived(it)).map(({ key, error }) => ({ key, error })),
  ];
  for (const message of subject.sending) message.after ??= status.tick;
  if (busy && (rows.length || status.pending.some((it) => it.kind === "tool_result"))) rows.push({ thinking: true });
  else if (stored.some((it) => it.state === "pending") && status.lifecycle !== "active")
    rows.push({ why: status.reason });
  return rows;
}

function exchange(subject, commit) {
  const asked = isMessage(commit.occasion_kind);
  const where = h(
    "a",
    { href: `#/${encodeURIComponent(subject.name)}/timeline/${commit.tick}` },
    `tick ${commit.tick}`,
  );
  const prompted = asked || commit.occasion_kind === "tool_result";
  const silence = commit.action
    ? [h("code", commit.action.tool), actionState(commit.action)]
    : `No reply (${words(commit.kind)}) · `;
  const about =
    commit.speech == null ? silence : [prompted || `${words(commit.occasion_kind)} · `, time(commit.at), " · "];
  return h(
    ".exchange",
    asked && bubble("mine", "You", commit.heard),
    commit.unperceived?.map((why) => h("p.meta.mine.caution", prose(why))),
    commit.speech != null && bubble(prompted ? "theirs" : "theirs.unprompted", subject.name, commit.speech),
    commit.undecided && decision(subject, commit.undecided),
    h("p.meta", about, where),
  );
}

function bubble(side, speaker, text) {
  return h(`.bubble.${side}`, h("span.unseen", `${speaker}: `), h("span.text", { dir: "auto" }, passage(text)));
}

function storedRow(subject, occasion) {
  const stuck = occasion.state !== "pending" && h("p.meta.mine", remedies(subject, occasion));
  return h(".exchange", bubble("mine.waiting", "You", occasion.excerpt), stuck);
}

function pendingRow(subject, { occasion, key, error, thinking, why }, send) {
  if (thinking) return h(".thinking", h("span.unseen", `${subject.name} is thinking`), h("i"), h("i"), h("i"));
  if (why) return h("p.meta", "Stored, and not answered yet. ", prose(why));
  if (occasion) return storedRow(subject, occasion);
  const message = subject.sending.find((it) => it.key === key);
  const discard = button(".quiet", "Discard", () => {
    subject.sending = subject.sending.filter((it) => it !== message);
    subject.refresh();
  });
  const again =
    error &&
    h(
      "p.meta.mine.problem",
      "Not sent. ",
      prose(error),
      " ",
      button("", "Send again", () => send(message)),
      discard,
    );
  return h(".exchange", bubble("mine.waiting", "You", message.text || message.files[0].name), again);
}

function composer(subject, send) {
  const text = h("textarea", { id: "message", rows: 1, dir: "auto", value: subject.draft, ariaLabel: "Message" });
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  const chosen = h("p.meta");
  const attach = button(".quiet", "Attach", () => picker.click());
  const form = h("form.composer", chosen, h(".row", attach, picker, text, h("button.primary", "Send")));
  text.placeholder = `Message ${subject.name}`;
  text.oninput = () => (subject.draft = text.value);
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  picker.onchange = () => {
    const names = [...picker.files].map((file) => file.name).join(", ");
    const clear = button(".quiet", "Remove", () => ((picker.value = ""), picker.onchange(), text.focus()));
    fill(chosen, names && [names, clear]);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!(text.value.trim() || picker.files.length)) return text.focus();
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const message = { key, text: text.value.trim(), files: [...picker.files] };
    subject.sending.push(message);
    subject.draft = text.value = picker.value = "";
    picker.onchange();
    send(message);
  };
  return form;
}

function encoded(file) {
  if (file.size > MOST_BYTES) throw new Error(`${file.name} is larger than ${MOST_BYTES / 2 ** 20} MiB.`);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
