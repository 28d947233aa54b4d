"""Whether the starter model does what people ask of it, and the fitting that helps it to."""
