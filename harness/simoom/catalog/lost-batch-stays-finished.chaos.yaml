title: Batch work that finishes while it is lost, and is not yet replaced, does not run again
cluster: {clients: 1}
jobs:
  report:
    task: {runs_for: 10s}
    spec: |
      job "report" {
        type = "batch"
        task "render" { driver = "raw_exec" }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: running}, as: original}
  # This holds the replacement back. So would a full cluster, or stop_on_client_after.
  - cordon: client-1
  - partition: client-1
  - wait: {allocs: {alloc: original, status: lost}}
  - wait: {runs: {alloc: original, exit_code: 0}}
  - heal
  - wait: {allocs: {alloc: original, status: complete}}
  - sleep: 2s  # So that no plan can have crossed the report.
  - uncordon: client-1
known:
  - targets: ["nomad:1.11.2", "nomad:1.11.3"]
    violates: no-reruns
