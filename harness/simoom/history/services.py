"""The registrations of services, which come and go under one ID as their task restarts."""

from collections import Counter
from collections.abc import Iterable

from simoom.history.records import AnyRecord, Removed, ServiceChanged
from simoom.history.series import Series, not_before


def collect_services(records: Iterable[AnyRecord]) -> dict[str, Series[ServiceChanged]]:
    """Returns the services by ID. One that is registered again after its removal is `ID#2`."""
    found: dict[str, Series[ServiceChanged]] = {}
    standing: dict[str, Series[ServiceChanged]] = {}
    lives: Counter[str] = Counter()
    for record in records:
        if type(record) is ServiceChanged:
            if record.id not in standing:
                lives[record.id] += 1
                key = f"{record.id}#{lives[record.id]}" if record.id in found else record.id
                standing[record.id] = found[key] = Series([])
            standing[record.id].changes.append(record)
        elif type(record) is Removed and record.kind == "service" and record.id in standing:
            gone = standing.pop(record.id)
            gone.removed = not_before(gone.last, record)
    return found
