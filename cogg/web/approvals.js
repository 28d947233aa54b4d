// Actions that wait for a person: for approval, or for word of an outcome that cogg does not know.

import { get, post } from "./api.js";
import { button, disclosure, empty, fill, h, passage, sync, tag } from "./dom.js";
import { exactly, time, words } from "./format.js";

const TONES = { succeeded: "good", failed: "bad", awaiting_approval: "warn", outcome_unknown: "warn" };

export const actionState = ({ state }) => tag(words(state), TONES[state]);

export function approvals(subject) {
  const [open, none, past] = [h(".decisions"), h(""), h("ul.card")];
  const recent = h("", { hidden: true }, h("h2", "Recent actions"), past);
  const hint = "A tool that cogg.yaml marks `ask` is called only once you approve the exact call.";
  return {
    node: h("section.page", h("h1", "Approvals"), open, none, recent),
    async refresh() {
      const { actions } = await get(`${subject.path}/actions`, { limit: 20 });
      const ended = actions.filter((it) => !subject.decisions.some(({ id }) => id === it.id));
      sync(open, subject.decisions, (action) => decision(subject, action));
      fill(none, !subject.decisions.length && empty("Nothing waits for you", hint));
      sync(past, ended, row);
      recent.hidden = !ended.length;
    },
  };
}

export function decision(subject, { id, tool, args, state, at, expires_at, key }) {
  // An error that names an occasion is the next tick's, and the decision itself is recorded.
  const decide = (path, body) => () =>
    post(`${subject.path}/${path}`, body)
      .catch((error) => error.body?.occasion || Promise.reject(error))
      .then(subject.refresh);
  const asking = state === "awaiting_approval";
  const title = asking ? `${subject.name} asks to call ` : "Unknown outcome of ";
  const about = asking
    ? [time(at), expires_at && [" · expires ", time(expires_at)]]
    : [
        "It may have had its effect, so it is not sent again. Check, then say what happened. Its key was ",
        h("code", key),
        ".",
      ];
  const choices = asking
    ? [
        button("", "Deny", decide(`approvals/${id}/deny`)),
        button(".primary", "Approve", decide(`approvals/${id}/approve`)),
      ]
    : [
        button("", "It failed", decide(`actions/${id}/settle`, { succeeded: false })),
        button("", "It succeeded", decide(`actions/${id}/settle`, { succeeded: true })),
      ];
  return h(
    "article.card.decision",
    { ariaLabel: `Action ${id}` },
    h("p", title, h("b", h("code", exactly(tool).slice(1, -1)))),
    h("pre", exactly(args)),
    h("p.meta", `${id} · `, about),
    h(".actions", choices),
  );
}

function row(action) {
  const detail = async () => [h("pre", exactly(action.args)), action.result && h("p.text", passage(action.result))];
  const about = h("p.meta", `${action.id} · `, time(action.at), action.code && ` · ${words(action.code)}`);
  return h(
    "li.entry",
    h("", h("p", h("code", action.tool)), about, disclosure("", "Arguments and result", detail)),
    actionState(action),
  );
}
