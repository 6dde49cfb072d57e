"""The real Java client, as it is in the self-contained jar."""
