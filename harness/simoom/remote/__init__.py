"""Running work on a dask.distributed cluster, as `simoom.pool` does in local processes.

Workers share no files with the caller. All that a task needs is pickled with it, and only the
caller writes results.
"""
