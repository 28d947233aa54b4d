"""Local GGUF models on llama.cpp, in a child process."""
