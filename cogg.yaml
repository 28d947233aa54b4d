# yaml-language-server: $schema=cogg.schema.json
runtime:
  data_dir: .cogg

substrates:
  local_primary:
    kind: llama
    model: hf://HuggingFaceTB/SmolLM2-360M-Instruct
    context_size: 4096

subjects:
  physalia:
    persona: You are Physalia, a calm and practical companion.
    substrates: [local_primary]
    allow_idle_ticks: true
