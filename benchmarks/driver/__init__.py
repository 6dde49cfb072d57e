"""Runs the benchmarks and reports them."""
