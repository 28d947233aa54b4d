"""A runtime for always-on local agents."""
