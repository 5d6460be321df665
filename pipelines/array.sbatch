#!/bin/bash
# A SLURM array job to copy and edit. `dataprep submit` writes one like it for you.
#
#   sbatch array.sbatch DATA OUT [options of dataprep prepare]
#
#SBATCH --job-name=dataprep
#SBATCH --array=0-15
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1G
#SBATCH --time=2:00:00
#SBATCH --output=dataprep-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:TERM@30

# The size of the array above. It is written out because SLURM's own count is 1 for a resubmitted task.
SHARDS=${SHARDS:-16}

# Activate the environment that has dataprep here, unless you submit from it.

# exec, so that the signal reaches dataprep and it can save its progress.
exec dataprep prepare "$@" --shards "$SHARDS"
