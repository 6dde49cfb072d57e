"""The public surfaces, against their dumps in `api/`."""
