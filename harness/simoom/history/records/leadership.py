"""How several servers stood to each other. A lone server leads while it runs, with no record."""

from simoom.history.records.base import Record


class LeaderChanged(Record, frozen=True, kw_only=True, tag="leader"):
    """Who leads a majority from now on, if anyone. One that was deposed unawares does not."""

    leader: str | None
    term: int = 0  # Higher for each election that was won, by the same server too.


class ServerHolds(Record, frozen=True, kw_only=True, tag="server-holds"):
    """What one server said that it holds, without asking the leader."""

    node: str
    round: int  # Every server that runs is asked once in a round.
    answered: bool = True
    leader: str | None = None  # Whom it takes for the leader.
    # By ID, each with its status and the index of its last change, such as `running@42`.
    jobs: dict[str, str] = {}
    nodes: dict[str, str] = {}
    allocs: dict[str, str] = {}


LeadershipRecord = LeaderChanged | ServerHolds
