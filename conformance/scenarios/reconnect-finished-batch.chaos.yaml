title: Batch work that finished while it was away counts
x-rows: [back-from-unknown, batch-succeeded]
jobs:
  report:
    task: {runs_for: 10s}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          disconnect { lost_after = "10m" }
          reschedule {
            attempts  = 0
            unlimited = false
          }
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: running}, as: original}
  - partition: original.node
  - wait: {allocs: {alloc: original, status: unknown}}
  - wait: {runs: {alloc: original, exit_code: 0}}
  - heal
  - wait: {allocs: {alloc: original, status: complete}}
