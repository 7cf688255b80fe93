title: Finished batch work is not run again, even when its node dies
x-rows: [batch-succeeded]
jobs:
  report:
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {status: complete}, as: done}
  - evaluate: report
  - remove_client: done.node
  - wait: {nodes: {node: done.node, status: down}}
  - evaluate: report
