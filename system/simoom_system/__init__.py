"""The reference scheduler: a server and an agent that behave as Nomad should."""
