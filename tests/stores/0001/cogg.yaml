# A sample for tests. The key in public-test-key is published with it, and protects nothing.
runtime: {data_dir: data, keys_dir: public-test-key}
substrates:
  mind: {kind: llama, model: unused.gguf, context_size: 8192}
  critic: {kind: llama, model: unused.gguf, context_size: 8192}
  ears: {kind: python, call: "parts:hear", capabilities: [audio]}
tools:
  price: {kind: python, call: "parts:price"}
  buy: {kind: python, call: "parts:buy"}
subjects:
  physalia:
    timezone: Europe/London
    notify: ["${NEVER_SET}"]
    tools: {price: allow, buy: ask}
    schedules: {morning: {cron: "0 7 * * *", reason: Plan the day}}
    substrates: [mind]
