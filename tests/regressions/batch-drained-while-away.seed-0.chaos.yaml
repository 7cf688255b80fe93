title: Batch work that a drain's deadline marks while it is away is owed no replacement
jobs:
  report:
    spec: |
      job "report" {
        type = "batch"
        group "app" {
          disconnect { lost_after = "1h" }
          task "main" { driver = "raw_exec" }
        }
      }
    task: {runs_for: 5m}
steps:
  - submit: report
  - wait: {runs: {job: report}, as: original}
  - partition: original.node
  - wait: {allocs: {alloc: original, status: unknown}}
  - drain: {node: original.node, force: true}
  - sleep: 1m
