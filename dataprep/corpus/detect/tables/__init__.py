"""Transcript tables: one file that speaks of many recordings."""
