// The commits, newest first. Each opens into its replay.

import { get } from "./api.js";
import { button, disclosure, empty, fill, h, problem, sync, tag } from "./dom.js";
import { count, number, time, words } from "./format.js";
import { Commits } from "./paging.js";
import { replay } from "./replay.js";

const EXCERPT = 300;

export function timeline(subject, linked) {
  const commits = new Commits(subject);
  const [found, list, none] = [h(".ticks"), h(".ticks"), h("")];
  const older = button("", "Older ticks", () => commits.more().then(draw), { hidden: true });
  const wanted = h("input", { type: "number", min: 1, required: true, placeholder: "Tick", ariaLabel: "Tick" });
  const go = button("", "Open", () => wanted.reportValidity() && open(wanted.valueAsNumber));
  const form = h("form.row", { onsubmit: (event) => (event.preventDefault(), go.click()) }, wanted, go);

  function draw() {
    sync(list, commits.items.toReversed(), (commit) => row(subject, commit));
    fill(none, !commits.items.length && empty("No ticks yet", "A message or a wake starts the first one."));
    older.hidden = commits.next == null;
  }

  async function open(tick) {
    const listed = list.querySelector(`#tick-${tick}`);
    fill(found, !listed && row(subject, await get(`${subject.path}/timeline/${tick}`)));
    const node = listed ?? found.firstChild;
    node.open = true;
    node.firstChild.focus();
  }

  return {
    node: h("section.page", h(".heading", h("h1", "Timeline"), form), found, list, none, older),
    async refresh() {
      await commits.refresh();
      draw();
      const tick = Number(linked);
      linked = undefined;
      if (Number.isSafeInteger(tick) && tick > 0) await open(tick).catch((error) => fill(found, problem(error)));
    },
  };
}

function row(subject, commit) {
  const summary = [
    h("span.number", number(commit.tick)),
    h(
      "span.what",
      h(
        "span.meta",
        tag(`${words(commit.occasion_kind)} → ${words(commit.kind)}`, commit.speech == null ? "" : "good"),
        commit.notes.length && tag(count(commit.notes.length, "note")),
        commit.wakes.length && tag(count(commit.wakes.length, "wake")),
        time(commit.at, { seconds: true }),
      ),
      commit.heard && h("span.line.heard", commit.heard.slice(0, EXCERPT)),
      commit.speech && h("span.line", commit.speech.slice(0, EXCERPT)),
    ),
  ];
  return Object.assign(
    disclosure(".tick", summary, () => replay(subject, commit.tick)),
    { id: `tick-${commit.tick}` },
  );
}
