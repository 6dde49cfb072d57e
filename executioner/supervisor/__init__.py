"""Processes, admission and the shared-memory budget."""
