"""Models behind an HTTP server: the `openai` and `ollama` substrates."""
