"""Batches for a transformers model, made by its own processor."""
