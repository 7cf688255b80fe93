"""The rules of `no-needless-stop`."""

from simoom.checks.rules.table import permit

_CHECK = "no-needless-stop"
KILL_HAS_A_PERMIT = permit(
    _CHECK,
    "A healthy process that its job wants is left alone.",
    "Every stop of a live alloc, and every signal and kill, needs one of the [permits](#permits)",
)
