"""Running on a Dask cluster: coarse tasks, shards, and tables in many files."""
