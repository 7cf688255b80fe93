"""The reference system in one process, on virtual time."""
