"""The tick graph, and a runtime put together from cogg.yaml."""
