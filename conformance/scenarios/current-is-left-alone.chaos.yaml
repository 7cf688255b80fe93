title: A current alloc outlasts an eval, a task restart, a cordon and an agent restart
x-rows: [current]
cluster: {clients: 1, heartbeat_grace: 15s}  # Longer than a restart takes.
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          restart { delay = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - evaluate: web
  - kill_task: original
  - wait: {runs: {alloc: original}, count: 2}
  - cordon: client-1
  - submit: web
  - restart_agent: client-1
