"""The goals of the build plugins. They run from the zip in the jar, beside uv, pip and packaging."""
