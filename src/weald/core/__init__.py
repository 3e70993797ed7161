"""What every layer shares: errors, kernels, tasks, seeds, progress and safe writing."""
