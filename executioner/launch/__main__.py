"""Installs all that a Java client's request needs, and answers with the Python for its workers."""

from executioner.launch import preparing, serving

serving.main(lambda request, progress: preparing.prepare(preparing.Request(**request), progress).workers.executable)
