"""Where stages run: here, or in SLURM arrays."""
