"""What crosses between processes, and the checks on it."""
