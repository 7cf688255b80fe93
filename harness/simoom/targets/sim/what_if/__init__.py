"""What the reference scheduler would do if nodes were lost, asked without simulating any machine.

A whole simulation of each loss would spend its time on agents and heartbeats, which decide nothing
about where work can go. Here the scheduler and the plan applier run on the server's own state, an
alloc runs as soon as it is placed, and time jumps from one delayed eval to the next.
"""
