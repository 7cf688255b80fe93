title: An alloc that is lost again while it stops is given its stop_on_client_after again
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { stop_on_client_after = "30s" }
          task "main" {
            driver       = "raw_exec"
            kill_timeout = "20s"
          }
        }
      }
    task: {ignores_stop: true}
steps:
  - submit: web
  - wait: {runs: {job: web}, as: original}
  - partition: original.node
  - sleep: 25s
  - heal
  - sleep: 5s
  - power_off: original.node
  - sleep: 1m
