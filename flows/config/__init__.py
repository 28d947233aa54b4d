"""Reading and checking cogg.yaml."""
