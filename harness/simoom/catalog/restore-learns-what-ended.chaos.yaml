title: After a restore, the servers learn that work has ended since the snapshot
cluster: {clients: 1}
jobs:
  report:
    task: {runs_for: 4s}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: running}}
  - save_snapshot
  - wait: {allocs: {job: report, status: complete}}
  - restore_snapshot
  - expect: {allocs: {job: report, status: complete}, within: 20s, for: 1s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: true-status}
