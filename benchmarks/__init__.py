"""Whole commands, timed in turn in one run. See docs/performance.md."""
