title: An eval replaces a failed system alloc, but not a failed sysbatch one
x-rows: [per-node]
cluster: {clients: 1}
jobs:
  logs:
    spec: |
      job "logs" {
        type = "system"
        group "app" {
          update { max_parallel = 0 }
          restart { attempts = 0 }
          task "daemon" { driver = "raw_exec" }
        }
      }
  patch:
    task: {exit_code: 1}
    spec: |
      job "patch" {
        type = "sysbatch"
        group "work" {
          restart { attempts = 0 }
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: logs
  - submit: patch
  - wait: {allocs: {job: logs, status: running}, as: original}
  - kill_task: original
  - wait: {allocs: {status: failed}, count: 2}
  - evaluate: logs
  - evaluate: patch
  - wait: {allocs: {job: logs, status: running}}
