"""The client that the command line uses."""
