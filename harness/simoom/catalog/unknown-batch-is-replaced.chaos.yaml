title: Batch work on a disconnected node is replaced as its reschedule block allows
jobs:
  report:
    task: {runs_for: forever}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          disconnect { lost_after = "10m" }
          reschedule { attempts = 3 }
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: running}, as: original}
  - remove_client: original.node
  - wait: {allocs: {alloc: original, status: unknown}}
  - expect: {allocs: {replaces: original}, within: 12s}
known:
  - {targets: ["nomad:1.11.3"], violates: converges}
