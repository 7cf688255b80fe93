"""Every rule of the built-in checks, one row each. docs/checks.md shows this table.

A *permit* rule says what may happen: an event that nothing permits is a violation at once. An
*obligation* says what must happen, within a grace.
"""

# ruff: noqa: F403
from simoom.checks.rules.acknowledged_writes import *
from simoom.checks.rules.bounded_evals import *
from simoom.checks.rules.converges import *
from simoom.checks.rules.disconnect_policy import *
from simoom.checks.rules.drain_policy import *
from simoom.checks.rules.launch_policy import *
from simoom.checks.rules.lean_restart import *
from simoom.checks.rules.no_crashes import *
from simoom.checks.rules.no_duplicates import *
from simoom.checks.rules.no_leaks import *
from simoom.checks.rules.no_needless_stop import *
from simoom.checks.rules.no_reruns import *
from simoom.checks.rules.placement import *
from simoom.checks.rules.reconnect_choice import *
from simoom.checks.rules.reschedule_policy import *
from simoom.checks.rules.rollout_policy import *
from simoom.checks.rules.servers_agree import *
from simoom.checks.rules.table import TABLE as TABLE
from simoom.checks.rules.table import Rule as Rule
from simoom.checks.rules.task_lifecycle import *
from simoom.checks.rules.true_status import *
