"""The goals of the build plugins. They run in a cached environment with uv, pip and packaging."""
