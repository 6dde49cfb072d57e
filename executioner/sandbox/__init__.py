"""Confines a worker, with no privileges.

The system calls are made through ctypes: libseccomp is not in stock images, and a worker needs only this much of it.
"""
