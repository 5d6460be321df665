"""Samples and text in, scores and times out. Model libraries are imported late."""
