"""Makes Python environments, and starts servers in them. It needs only the standard library."""
