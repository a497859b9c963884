"""Recordings, events, tables and models, in and out."""
