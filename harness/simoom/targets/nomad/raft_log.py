"""What a server's log says of its part in elections, in plain text or as JSON.

The log has each change with its term, where the API has to be polled and shows only the last.
"""

import json
import re
from datetime import datetime
from typing import Literal, NamedTuple

Standing = Literal["candidate", "leader", "follower"]

STANDINGS: dict[str, Standing] = {
    "entering candidate state": "candidate",
    "entering leader state": "leader",
    "entering follower state": "follower",
    "removed ourself": "follower",
}
_MESSAGE = "|".join(STANDINGS)
# From the start of the line, since later on a job's name could say the same.
_TEXT = rf" *(?P<time>[0-9][0-9T:.Z+-]+) \[INFO\] +nomad\.raft: (?P<message>{_MESSAGE})"
_JSON = rf'\{{"@level":"info","@message":"(?:{_MESSAGE})[^"]*","@module":"nomad\.raft"'
PATTERN = rf"{_TEXT}| *{_JSON}"


class RaftNews(NamedTuple):
    standing: Standing
    unix: float  # By the agent's own clock.
    term: int | None  # Only a candidate names it.


def read_line(line: str) -> RaftNews:
    """The line matches `PATTERN`."""
    if text := re.match(_TEXT, line):
        named = re.search(r" term=([0-9]+)", line)
        message, time, term = text["message"], text["time"], int(named[1]) if named else None
    else:
        fields = json.loads(line)
        message, time, term = fields["@message"], fields["@timestamp"], fields.get("term")
    [standing] = (each for start, each in STANDINGS.items() if message.startswith(start))
    return RaftNews(standing, datetime.fromisoformat(time).timestamp(), term)
