"""What runs beside user code."""
