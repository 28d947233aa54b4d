"""How a present becomes a prompt, and a model's JSON a proposal."""
