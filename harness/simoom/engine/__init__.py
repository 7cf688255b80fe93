"""Running steps against a target, and recording what happens."""
