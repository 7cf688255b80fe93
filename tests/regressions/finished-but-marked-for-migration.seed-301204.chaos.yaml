title: Finished batch work that a drain has marked does not end its replacement
format: 1
jobs:
  report:
    spec: |
      job "report" {
        type = "batch"
        group "side" {
          count = 2
          disconnect { lost_after = "10m" }
          task "other" { driver = "raw_exec" }
        }
      }
    task: {runs_for: 1m40s}
steps:
  - submit: report
  - sleep: 1m40s
  - power_off: client-2
  - drain: {node: client-2, deadline: 10s}
  - settle
