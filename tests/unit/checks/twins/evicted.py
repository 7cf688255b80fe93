from support.histories import rules
from unit.checks.twins.registry import running, twins


@twins(rules.TASKS_RUN, right=[("evict", 81)], wrong=[("evict", 96), ("stop", 81)])
def beside_an_alloc_that_takes_until_80s_to_end_a_new_one_starts_at(order_and_moment):
    order, moment = order_and_moment
    tale, old = running(shutdown_delay=30)
    tale.job("urgent", priority=90)
    with tale.one_write():
        tale.says(old, desired=order)
        new = tale.place("client-1", job="urgent")
    tale.launch("client-2", previous=old)
    tale.at(80).end(old, "stopped", 0)
    tale.says(old, "complete")
    tale.at(moment).start(new)
    tale.says(new, "running")
    return tale
