"""Parallel dispatch, seeds, progress, atomic writes and checkpoints."""
