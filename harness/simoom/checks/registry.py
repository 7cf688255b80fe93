"""The built-in checks, by name. The first line of each one's docstring is its summary."""

from simoom.checks.bounded_evals import bounded_evals
from simoom.checks.converges import converges
from simoom.checks.findings import Check
from simoom.checks.lean_restart import lean_restart
from simoom.checks.no_crashes import no_crashes
from simoom.checks.no_duplicates import no_duplicates
from simoom.checks.no_leaks import no_leaks
from simoom.checks.no_needless_stop import no_needless_stop
from simoom.checks.no_reruns import no_reruns
from simoom.checks.reconnect_choice import reconnect_choice
from simoom.checks.reschedule_policy import reschedule_policy

CHECKS: dict[str, Check] = {
    "no-duplicates": no_duplicates,
    "no-leaks": no_leaks,
    "reconnect-choice": reconnect_choice,
    "no-reruns": no_reruns,
    "no-needless-stop": no_needless_stop,
    "converges": converges,
    "reschedule-policy": reschedule_policy,
    "bounded-evals": bounded_evals,
    "lean-restart": lean_restart,
    "no-crashes": no_crashes,
}
