title: System and sysbatch work comes to a new node, and does not move from a dead one
x-rows: [per-node]
cluster: {clients: 1}
jobs:
  logs:
    spec: |
      job "logs" {
        type = "system"
        group "app" {
          update { max_parallel = 0 }
          task "daemon" { driver = "raw_exec" }
        }
      }
  patch:
    spec: |
      job "patch" {
        type = "sysbatch"
        group "work" {
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: logs
  - submit: patch
  - wait: {allocs: {job: patch, status: complete}}
  - add_client: client-2
  - wait: {allocs: {job: logs, status: running}, count: 2}
  - evaluate: patch
  - wait: {allocs: {job: patch, status: complete}, count: 2}
  - remove_client: client-1
  - wait: {allocs: {job: logs, status: lost}}
