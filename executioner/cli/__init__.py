"""The `executioner` command."""
