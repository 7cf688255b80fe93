title: Batch work that `alloc stop` reschedules waits for its delay, however long it has run
cluster: {clients: 1}
jobs:
  report:
    task: {runs_for: forever}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          reschedule { delay = "10s" }
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: running}, as: original}
  - sleep: 11s
  - stop_alloc: original
  - wait: {allocs: {job: report, desired: run, status: running}}
known:
  - {targets: ["nomad:1.11.3"], violates: reschedule-policy}
