"""Timed text: files that say when each line is spoken."""
