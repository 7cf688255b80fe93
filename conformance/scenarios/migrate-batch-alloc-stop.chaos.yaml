title: A batch alloc that the operator stops is replaced, with or without reschedule attempts
x-rows: [migrating]
cluster: {clients: 1}
jobs:
  report:
    task: {runs_for: forever}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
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
