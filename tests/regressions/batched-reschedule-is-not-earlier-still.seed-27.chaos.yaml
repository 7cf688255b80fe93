# A reschedule that shared an earlier eval was also taken a second early: over 5s in all.
format: 1
cluster: {heartbeat: 10s, heartbeat_grace: 10s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          restart { attempts = 0 }
          reschedule {
            delay          = "5s"
            delay_function = "fibonacci"
          }
          update { canary = 2 }
          task "main" { driver = "raw_exec" }
        }
      }
    task: {runs_for: 1s}
steps:
  - submit: {job: web, wait: false}
  - partition: {node: client-1, mode: refuse}
  - heal
  - settle
  - power_off: client-1
  - sleep: 8s
  - submit: {job: web, env: {RELEASE: hidden-1}, wait: false}
  - settle
