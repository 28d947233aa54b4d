"""A council: several substrates answer one occasion side by side, and one answer is committed."""
