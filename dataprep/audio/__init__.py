"""Samples in, samples out. Nothing here knows of corpora or manifests."""
