// One tick explained: what it was shown, who was asked, and what was committed.

import { get } from "./api.js";
import { actionState } from "./approvals.js";
import { facts, fill, h, passage, prose, tag } from "./dom.js";
import { exactly, number, time, words } from "./format.js";

export async function replay(subject, tick) {
  const path = `${subject.path}/timeline/${tick}`;
  const it = await get(path);
  const run = h("span", "…");
  get(`${path}/run`).then(
    ({ url, why_not }) =>
      fill(run, url ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, "Open its run") : prose(why_not)),
    (error) => fill(run, prose(error.message)),
  );
  const cut = it.present?.coverage.filter((each) => each.truncated).map((each) => each.channel);
  return [
    facts([
      ["Occasion", it.heard && h("p.text", passage(it.heard))],
      ["Committed", [tag(words(it.kind)), it.text && h("p.text", passage(it.text))]],
      [
        "Action",
        it.action && [
          h("p", h("code", it.action.tool), " ", actionState(it.action)),
          h("pre", exactly(it.action.args)),
        ],
      ],
      ["Notes", it.notes.map((note) => h("p", h("code", note.key), ` ${note.text}`, note.closed && " (closed)"))],
      ["Wakes", it.wakes.map(wake)],
      ["Cancelled", it.cancelled_wakes.join(", ")],
      ["Unsure of", it.uncertainties.map((doubt) => h("p", doubt))],
      ["Notices", it.notices.map((notice) => h("p", notice))],
      ["Attempts", it.substrate ? it.attempts.map(attempt) : "No model was asked: the kernel spoke by itself."],
      ["Pinned", it.present?.pinned.map(item)],
      ["Recalled", it.present?.memory.map(item)],
      ["Cut to fit", cut?.join(", ")],
      ["Present", it.unavailable],
      ["Commit", h("code", it.id)],
      ["Prefect", run],
    ]),
    it.prompt &&
      h(
        "details",
        h("summary", `Prompt (${it.dialect})`),
        facts(it.prompt.map((each) => [each.role, h("pre", each.content)])),
      ),
    it.deliberation && h("details", h("summary", "How the council chose"), h("pre", exactly(it.deliberation))),
    h("details", h("summary", "Causal events"), facts(it.events.map(event))),
  ];
}

const item = (it) => h("p.text", h("code", it.key ?? it.id), ` ${it.text}`);

function wake({ key, kind, reason, due_at, clamps }) {
  const why = clamps.length && ` (${clamps.map(words).join(", ")})`;
  return h("p", h("code", key), ` ${reason} · `, due_at ? time(due_at, { seconds: true }) : words(kind), why);
}

function attempt({ substrate, model, failure, code, usage, charge }) {
  const tokens = (usage?.prompt_tokens || usage?.output_tokens) && [
    `${number(usage.prompt_tokens)} tokens in (${number(usage.cached_tokens)} reused)`,
    `${number(usage.output_tokens)} out`,
  ];
  const figures = [
    model,
    tokens,
    charge.seconds && `${number(charge.seconds)} s`,
    charge.cost && `cost ${number(charge.cost)}`,
  ];
  const ending = code ? tag(words(failure ? `${failure}: ${code}` : code), failure && "bad") : tag("answered", "good");
  return [h("p", h("b", substrate), " ", ending), h("p.meta", figures.flat().filter(Boolean).join(" · "))];
}

const event = ({ id, type, parents }) => [
  id,
  [words(type), h("span.meta", ` ← ${parents.map((it) => it.slice(0, 19)).join(", ")}`)],
];
