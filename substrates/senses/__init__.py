"""What the kinds of substrate share in seeing and hearing."""
