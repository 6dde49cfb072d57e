"""Stands for a project's own code."""
