# These scenarios are for real Nomad. Collected as files, they would run on `sim`.
collect_ignore = ["steps"]
