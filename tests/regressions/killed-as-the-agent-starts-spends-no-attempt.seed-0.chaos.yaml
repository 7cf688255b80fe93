title: A task that dies as its agent starts is found dead, which spends no restart attempt
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          restart {
            attempts = 1
            delay    = "3s"
          }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web}, as: only}
  - kill_agent: client-1
  - wipe: {node: client-1, what: alloc-dirs}
  - start_agent: client-1
  - sleep: 5ms
  - kill_task: only
  - sleep: 20s
  - kill_task: only
  - sleep: 20s
