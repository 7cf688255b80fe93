title: Batch work that a drain's deadline has ended is not placed again by a later eval
cluster: {clients: 1}
jobs:
  report:
    task: {runs_for: 2m}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          task "build" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: running}, as: original}
  - drain: {node: client-1, deadline: 2s}
  - wait: {allocs: {alloc: original, status: complete}}
  - uncordon: client-1
  - evaluate: report
  - expect: {allocs: {job: report}, count: 1, within: 0s, for: 3s}
  - stop_job: report
known:
  - {targets: ["nomad:1.11.3"], violates: no-reruns}
