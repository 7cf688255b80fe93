"""The rules of `reconnect-choice`."""

from simoom.checks.rules.table import obligation

_CHECK = "reconnect-choice"
ONE_SURVIVES = obligation(
    _CHECK,
    "Exactly one of an original and its replacement survives a reconnect.",
    "After one TTL. [Which one](#who-survives-a-reconnect) is a promise of its own",
    by_eval=True,
    format=1,
)
