"""Nomad's HTTP API, as far as the harness and the `nomad` command need it."""
