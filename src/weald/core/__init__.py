"""What every layer shares: errors, notes, options, arrays, kernels, tasks, seeds and safe writing."""
