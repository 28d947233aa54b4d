// What the subject has used of each cap, how its substrates are doing, and the kernel's notices.

import { h, prose, sync, tag } from "./dom.js";
import { number, time, words } from "./format.js";

const TITLES = {
  max_internal_ticks_per_hour: "Own ticks, last hour",
  max_internal_ticks_per_day: "Own ticks, last 24 h",
  max_tokens_per_hour: "Tokens of own ticks, last hour",
  max_tokens_per_day: "Tokens of own ticks, last 24 h",
  max_cost_per_day: "Cost, last 24 h",
  "runtime.max_cost_per_day": "Cost of all subjects, last 24 h",
  max_gpu_seconds_per_hour: "Compute seconds, last hour",
  max_energy_budget_wh: "Watt-hours, last 24 h",
};

export function budget() {
  const [gauges, route, told] = [h(".gauges"), h("ul.card"), h("ul.card")];
  const about = h(
    "p.meta",
    "Own ticks are those that no person began. A person's message waits only for money and compute.",
  );
  const notices = h("", { hidden: true }, h("h2", "Notices of the last day"), told);
  return {
    node: h("section.page", h("h1", "Budget"), about, gauges, h("h2", "Substrates"), route, notices),
    refresh(status) {
      sync(gauges, Object.entries(status.budget), gauge);
      sync(route, status.substrates, substrate);
      sync(told, status.notices.toReversed(), (it) => h("li", h("p", prose(it.text)), h("p.meta", time(it.at))));
      notices.hidden = !status.notices.length;
    },
  };
}

function gauge([cap, { used, limit, left, resets_at }]) {
  const title = TITLES[cap] ?? words(cap);
  const share = limit ? Math.min(1, used / limit) : 1;
  const meter = {
    role: "meter",
    ariaLabel: title,
    ariaValueMin: 0,
    ariaValueMax: limit,
    ariaValueNow: Math.min(used, limit),
  };
  return h(
    ".card.gauge",
    h("p", title),
    h("p.figure", number(used), h("span.meta", ` of ${number(limit)}`), !left && [" ", tag("spent", "bad")]),
    h(`.bar.${!left ? "bad" : share >= 0.75 ? "warn" : "good"}`, { ...meter, "--share": `${100 * share}%` }),
    h("p.meta", h("code", cap)),
    resets_at && h("p.meta", "Frees from ", time(resets_at)),
  );
}

function substrate({ name, model, failure, code, parked, retry_at, required_action }) {
  const trouble = failure && [
    `${words(failure)} (${code}). `,
    prose(required_action ?? ""),
    retry_at && [" Next try: ", time(retry_at)],
  ];
  const state = failure ? tag(parked ? "parked" : "failing", "bad") : tag("no failures", "good");
  return h("li.entry", h("", h("p", h("b", name)), h("p.meta", model), trouble && h("p", trouble)), state);
}
