"""Which features a model relies on, how surely, and how many it needs."""
