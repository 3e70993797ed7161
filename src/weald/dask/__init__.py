"""The estimators on a Dask cluster. This needs the extra `dask`."""
