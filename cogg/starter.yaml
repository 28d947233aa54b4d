# yaml-language-server: $schema=cogg.schema.json
# `cogg doctor` checks this file, and `cogg schema` describes every key.
runtime:
  data_dir: .cogg                 # history, memory and signing keys: keep it out of version control

substrates:                       # the models, which only propose
  local_primary:
    kind: llama                   # or ollama, openai, python
    model: hf://HuggingFaceTB/SmolLM2-360M-Instruct   # or the path of a GGUF file
    context_size: 4096

# tools:
#   files: {kind: mcp, command: [my-server]}

subjects:
  physalia:
    persona: You are Physalia, a calm and practical companion.
    substrates: [local_primary]   # tried in order
    allow_idle_ticks: true        # wake now and then with nothing pending, within the limits
    # tools: {"files.*": ask}     # allow, ask or deny; a tool that is not named is denied
    # notify: ["${NOTIFY_URL}"]   # Apprise URLs, for reminders and approvals
    # schedules:
    #   morning: {cron: "0 9 * * *", reason: Plan the day}
