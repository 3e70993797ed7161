"""Tables in many files, on a Dask cluster. The client sees only summaries and a bounded number of rows."""
