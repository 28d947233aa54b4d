// Forgetting: the plan first, and the erasure only once a person has confirmed it.

import { post } from "./api.js";
import { button, fill, h, passage, problem, prose, tag } from "./dom.js";
import { number, words } from "./format.js";

const OUTCOMES = { completed: "Forgotten", partial: "Partly forgotten", blocked: "Not wholly forgotten" };
const TONES = { erased: "good", held: "bad", unavailable: "bad" };

/** `selector` is one of `{text}`, `{id}` and `{key}`. */
export const forgetButton = (subject, selector, label = "Forget…") =>
  button(".quiet", label, () => open(subject, selector));

async function open(subject, selector) {
  const ask = (confirm) => post(`${subject.path}/forget`, { ...selector, confirm });
  const dialog = h("dialog.card", { ariaLabel: "Forget", onclose: () => dialog.remove() });
  const show = (title, body, closing, ...actions) => {
    const close = button("", closing, () => dialog.close());
    fill(dialog, h("h2", title), h(".body", body), h(".actions", close, actions));
    close.focus();
  };
  const erase = async () => {
    const done = await ask(true);
    const receipt = done.receipt && h("p.meta", "Signed receipt: ", h("code", done.receipt));
    show(OUTCOMES[done.status], [surfaces(done), receipt], "Close");
  };

  document.body.append(dialog);
  dialog.showModal();
  show("Making a plan…", h("p.meta", "Nothing is erased yet."), "Cancel");
  try {
    const plan = await ask(false);
    if (plan.surfaces.some((it) => it.count !== 0)) {
      show("Forget this?", explained(plan), "Cancel", button(".danger", "Forget for good", erase));
    } else {
      show("Nothing to forget", h("p", "No stored text has exactly these words."), "Close");
    }
  } catch (error) {
    show("No plan could be made", problem(error), "Close");
  }
}

function explained(plan) {
  const match = (it) => h("li", h("p.text", passage(it.text)), h("p.meta", h("code", it.key ?? it.id), tag(it.kind)));
  return [
    h("p", "This goes, with whatever was derived from it. It cannot be undone."),
    h("ol.history", plan.matches.map(match)),
    surfaces(plan),
    plan.sources_kept.length &&
      h(
        "p.caution",
        `The messages that it was learned from stay (${plan.sources_kept.join(", ")}). Search for its words to forget those too.`,
      ),
    h("p.meta", `Out of reach: ${plan.out_of_reach.join("; ")}.`),
  ];
}

function surfaces({ surfaces: all }) {
  const reached = all.filter((it) => it.count !== 0);
  return [
    h(
      "p.meta",
      reached.map((it) => tag(`${words(it.surface)}${it.count ? `: ${number(it.count)}` : ""}`, TONES[it.state])),
    ),
    [...new Set(reached.map((it) => it.required_action))].map((action) => action && h("p.caution", prose(action))),
  ];
}
