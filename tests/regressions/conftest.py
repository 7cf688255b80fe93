# The plugin would run each file once more, and on another seed than its own.
collect_ignore_glob = ["*.chaos.yaml"]
