"""Packed scenarios: many small jobs with different policies, through one run of faults.

A real cluster spends most of its time waiting for heartbeats, delays and graces, and a wait costs
the same for ten jobs as for one. So a packed scenario has a few rounds of faults, and the
operator acts on some of the jobs just before, during and just after each.

No job waits for another. The steps hold no `settle`, and no `wait` but those that bind a label,
and the scenario sets `skip_unmet`. So a step that one job has made impossible is passed over, and
the checks still judge every job.
"""
