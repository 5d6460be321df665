"""What a stage is, and taking items through stages. Nothing here names a pass."""
