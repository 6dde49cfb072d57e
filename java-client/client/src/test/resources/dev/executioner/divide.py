1 / n  # noqa: B018, F821 (n is an input, and this is the value)
