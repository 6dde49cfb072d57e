package dev.executioner.internal.system;

/** macOS, and any other system that is neither Linux nor Windows. It needs only POSIX. */
final class MacOs extends Posix {}
