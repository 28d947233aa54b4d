"""Claims, the beliefs that follow from them, and whether what was derived still stands."""
