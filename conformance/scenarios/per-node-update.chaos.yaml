title: A new version replaces a system alloc and runs sysbatch work again
x-rows: [per-node, changed-tasks]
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
  - submit: {job: logs, env: {RELEASE: "2"}}
  - submit: {job: patch, env: {RELEASE: "2"}}
  - wait: {allocs: {job: patch, status: complete}, count: 2}
