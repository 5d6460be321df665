"""Turn the results of the passes into a manifest and its companions."""
