"""Message classes generated from proto/ by scripts/generate-python-protos."""
