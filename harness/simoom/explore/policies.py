"""Random scheduling policies for a group, in Nomad's API form."""

from random import Random
from typing import Any

from simoom.explore.focus import Focus
from simoom.jobspec.defaults import SECOND, SYSTEM_TYPES

Block = dict[str, Any]


class Policies:
    """A duration is either short enough to run out within a scenario, or far too long for that."""

    def __init__(self, random: Random, focus: Focus, longest_pause_seconds: float) -> None:
        self._random = random
        self._focus = focus
        self._longest = longest_pause_seconds

    def of_group(self, kind: str) -> Block:
        moves, favoured = kind not in SYSTEM_TYPES, self._focus.policies
        drawn = (
            ("RestartPolicy", 0.7, lambda: self._restart(to_fail="RestartPolicy" in favoured)),
            ("ReschedulePolicy", 0.8 * moves, self._reschedule),
            ("Update", {"service": 0.8, "system": 0.3}.get(kind, 0), lambda: self._update(kind)),
            ("Migrate", 0.4 * (kind == "service"), self._migrate),
            ("Disconnect", 0.7 if moves else 0.4, lambda: self._disconnect(moves=moves)),
            ("ShutdownDelay", 0.08, lambda: self.brief(1, 5)),
        )
        return {
            key: draw()
            for key, chance, draw in drawn
            if chance and (key in favoured or self._random.random() < chance)
        }

    def brief(self, *seconds: int) -> int:
        return self._random.choice([s for s in seconds if s <= self._longest]) * SECOND

    def _restart(self, *, to_fail: bool) -> Block:
        """With no attempts, whatever ends a task fails its alloc, and nothing is ever restored."""
        if self._random.random() < (0.8 if to_fail else 0.2):
            return {"Attempts": 0}
        attempts = self._random.choice((1, 2))
        policy: Block = {"Attempts": attempts, "Delay": self.brief(1, 2, 5, 15)}
        if self._random.random() < 0.25:
            policy |= {"Mode": "delay", "Interval": self.brief(20, 60)}
        return policy

    def _reschedule(self) -> Block:
        attempts = self._random.choice((None, None, None, 0, 1, 1, 1, 2, 3))
        if attempts == 0:
            return {"Attempts": 0, "Unlimited": False}
        function = self._random.choice(("constant", "exponential", "fibonacci"))
        policy: Block = {"Delay": self.brief(5, 5, 8, 15, 30), "DelayFunction": function}
        if function != "constant":
            policy["MaxDelay"] = self._random.choice((40, 120)) * SECOND
        if attempts is None:
            return policy | {"Attempts": 0, "Unlimited": True}
        interval = self._random.choice((60, 3600, 3600)) * SECOND
        return policy | {"Attempts": attempts, "Interval": interval, "Unlimited": False}

    def _update(self, kind: str) -> Block:
        random = self._random
        policy: Block = {"MinHealthyTime": self.brief(1, 1, 3, 10)}
        if random.random() < 0.4:
            policy["MaxParallel"] = random.choice((0, 2, 3))
        if kind == "system":
            return policy | {"Stagger": self.brief(1, 5, 30)}
        if random.random() < 0.4:
            deadline = self.brief(15, 30)
            policy |= {"HealthyDeadline": deadline, "ProgressDeadline": deadline + 10 * SECOND}
        if policy.get("MaxParallel") != 0 and random.random() < 0.35:
            policy |= {"Canary": random.choice((1, 1, 2)), "AutoPromote": random.random() < 0.4}
        if random.random() < 0.4:
            policy["AutoRevert"] = True
        return policy

    def _migrate(self) -> Block:
        return {"MaxParallel": self._random.choice((1, 2)), "MinHealthyTime": self.brief(1, 5)}

    def _disconnect(self, *, moves: bool) -> Block:
        random = self._random
        if moves and random.random() < self._focus.fenced:
            return {"StopOnClientAfter": self.brief(4, 8, 15, 30, 60)}
        lost_after = self.brief(10, 20, 60) if random.random() < 0.25 else 3600 * SECOND
        policy: Block = {"LostAfter": lost_after}
        if moves and random.random() < 0.15:
            policy["Replace"] = False
        if moves and random.random() < 0.75:
            rules = ("best_score", "keep_original", "keep_replacement", "longest_running")
            policy["Reconcile"] = random.choice(rules)
        return policy
