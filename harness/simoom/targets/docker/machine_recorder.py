"""Turns what one machine's init saw into the records of the history."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from simoom.history import records
from simoom.targets.docker.channel import InitRecord
from simoom.targets.docker.clock import Clock
from simoom.targets.docker.leadership import Leadership, When
from simoom.targets.nomad import raft_log
from simoom_faults.machine import AgentState

# A grace of 15s has 5s to spare over Nomad's slowest ordinary retry.
STARVED_SECONDS = 5.0
STARVED_WITHIN_SECONDS = 15.0


class Wait(NamedTuple):
    since: float
    until: float
    seconds: float


class MachineRecorder:
    """It lasts over all of the machine's lives, and knows what state they have left it in."""

    def __init__(
        self,
        node: str,
        clock: Clock,
        record: Callable[[records.AnyRecord], None],
        leadership: Leadership | None = None,
        clock_offset: Callable[[], float] = float,
    ) -> None:
        """One of several servers reports to `leadership`, by a clock that may be off."""
        self._leadership = leadership
        self._clock_offset = clock_offset
        self._agent_started_at = 0.0
        self._node = node
        self._clock = clock
        self._record = record
        self._run_count = 0
        self._live_runs: dict[int, str] = {}
        self._waits: deque[Wait] = deque()
        self._starved_until = 0.0
        self.is_on = False
        self.agent_state: AgentState = "down"

    def powered_on(self) -> None:
        self.is_on = True
        at, error = self._clock.now(), self._clock.error
        # Never after the agent's start, which init stamps.
        self._record(records.PowerChanged(at=max(0.0, at - error), node=self._node, on=True))

    def missed(self, count: int, since: float, until: float) -> None:
        self._record(
            records.Gap(
                at=self._clock.from_stamp(until),
                slack=until - since,
                of="runs",
                reason=f"{count} of the records of {self._node} never arrived",
                nodes=(self._node,),
            )
        )

    def heard(self, record: InitRecord) -> None:
        when = {"at": self._clock.from_stamp(record["at"]), "slack": record["slack"]}
        match record["kind"]:
            case "tick":
                self._ticked(when["at"], record["late"])
            case "waited":
                self._waited(Wait(when["at"] - when["slack"], when["at"], record["seconds"]))
            case "agent":
                self._agent_changed(when, record["state"], record.get("crash"))
            case "logged":
                self._logged(when["at"], when["slack"], raft_log.read_line(record["line"]))
            case "halted":
                self._halted(when)
            case "run-started":
                self._run_started(when, record)
            # After a gap, these two may speak of a run that never started here.
            case "run-signalled" if record["pid"] in self._live_runs:
                self._record(records.RunSignalled(**when, run=self._live_runs[record["pid"]]))
            case "run-ended" if record["pid"] in self._live_runs:
                run = self._live_runs.pop(record["pid"])
                cause, exit_code = record["cause"], record.get("exit_code")
                self._record(records.RunEnded(**when, run=run, cause=cause, exit_code=exit_code))

    def _ticked(self, at: float, late_seconds: float) -> None:
        self._clock.note_lateness(late_seconds)
        if self.is_on:
            self._clock.note_stillness(self._node, late_seconds, at)

    def _waited(self, wait: Wait) -> None:
        self._waits.append(wait)
        while self._waits[0].until < wait.until - STARVED_WITHIN_SECONDS:
            self._waits.popleft()
        lost = sum(each.seconds for each in self._waits)
        if lost >= STARVED_SECONDS:
            began = self._waits[0].since
            self._record(
                records.Gap(
                    at=wait.until,
                    slack=wait.until - max(began, self._starved_until),
                    of="processor",
                    reason=f"the host is overloaded: {self._node} waited for a processor "
                    f"for {lost:.0f}s of {wait.until - began:.0f}s",
                    nodes=(self._node,),
                )
            )
            self._starved_until = wait.until

    def _logged(self, at: float, slack: float, news: raft_log.RaftNews) -> None:
        """An agent holds its log back while it starts, so a line's own time counts too."""
        assert self._leadership
        written_at = self._clock.from_unix(news.unix - self._clock_offset())
        earliest = min(at - slack, max(written_at, self._agent_started_at))
        self._leadership.said(self._node, news.standing, news.term, When(earliest, at))

    def _run_started(self, when: dict[str, Any], record: InitRecord) -> None:
        self._run_count += 1
        run = self._live_runs[record["pid"]] = f"{self._node}/{self._run_count}"
        identity = {key: record[key] for key in ("pid", "alloc", "name", "job", "group", "task")}
        identity["found_mark"] = record.get("found_mark")
        self._record(records.RunStarted(**when, run=run, node=self._node, **identity))

    def _agent_changed(self, when: dict[str, Any], state: AgentState, crash: str | None) -> None:
        if state == self.agent_state:
            return
        change = records.AgentChanged(
            **when, node=self._node, state=state, crashed=crash is not None, detail=crash
        )
        if self.agent_state == "down":
            self._agent_started_at = change.earliest
        self.agent_state = state
        self._record(change)
        if self._leadership:
            self._leadership.agent_changed(change)

    def _halted(self, when: dict[str, Any]) -> None:
        if not self.is_on:
            return
        self.is_on = False
        self._record(records.PowerChanged(**when, node=self._node, on=False))
        self._agent_changed(when, "down", None)
        for run in self._live_runs.values():
            self._record(records.RunEnded(**when, run=run, cause="power"))
        self._live_runs.clear()
