title: Batch work that finished while it was away ends its replacement
x-rows: [back-from-unknown, batch-succeeded]
jobs:
  report:
    task: {runs_for: forever, by_node: {client-1: {runs_for: 12s}}}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          disconnect { lost_after = "10m" }
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: report
  - wait: {allocs: {job: report, status: running}, as: original}
  - uncordon: client-2
  - partition: client-1
  - wait: {allocs: {replaces: original, status: running}, as: replacement}
  - wait: {runs: {alloc: original, exit_code: 0}}
  - heal
  - wait: {allocs: {alloc: original, status: complete}}
