"""Applying forests on an NVIDIA GPU, through CuPy."""
