"""Every Nomad bug that the catalogue shows. docs/findings.md is made from this table."""

from simoom.bugs import agents, batch, disconnects, rollouts, servers

BUGS = (*disconnects.BUGS, *batch.BUGS, *rollouts.BUGS, *agents.BUGS, *servers.BUGS)
