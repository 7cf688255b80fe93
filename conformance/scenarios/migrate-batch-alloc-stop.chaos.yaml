title: A batch alloc that the operator stops is replaced
x-rows: [migrating]
cluster: {clients: 1}
jobs:
  report:
    task: {runs_for: forever}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          # Nomad may or may not wait out the usual 5s, which is also how near it counts as due.
          reschedule { delay = "10s" }
          task "step" { driver = "raw_exec" }
        }
      }
  once:
    task: {runs_for: forever}
    spec: |
      job "once" {
        type = "batch"
        group "work" {
          reschedule {
            attempts  = 0
            unlimited = false
          }
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - submit: once
  - wait: {allocs: {job: report, status: running}, as: retried}
  - wait: {allocs: {job: once, status: running}, as: dropped}
  - stop_alloc: retried
  - stop_alloc: dropped
  - wait: {allocs: {status: complete}, count: 2}
  - wait: {allocs: {job: report, status: running}}
x-deliberate:
  why: From 1.11, Nomad's command asks for a reschedule. The reference is sent a plain stop.
  names:
    report.work[0]:
      reference: v0 stop/complete runs=1 -> v0 run/running runs=1
      nomad: v0 stop/complete runs=1; v0 run/running runs=1
    once.work[0]:
      reference: v0 stop/complete runs=1 -> v0 run/running runs=1
      nomad: v0 stop/complete runs=1
