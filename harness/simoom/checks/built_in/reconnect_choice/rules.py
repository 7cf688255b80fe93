"""The rules of `reconnect-choice`."""

from simoom.checks.rules import obligation

ONE_SURVIVES = obligation(
    "Exactly one of an original and its replacement survives a reconnect.",
    "After one TTL. [Which one](#who-survives-a-reconnect) is a promise of its own",
    needs_an_eval=True,
    format=1,
)
