title: A reschedule that shares an earlier eval is not also taken by one that comes just before that
cluster: {heartbeat: 10s, heartbeat_grace: 10s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          restart { attempts = 0 }
          reschedule {
            delay          = "20s"
            delay_function = "constant"
          }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {name: "web.app[0]"}, as: first}
  - wait: {runs: {name: "web.app[1]"}, as: second}
  # The server hears of both failures at once, so one eval batches their reschedules.
  - pause: server-1
  - kill_task: first
  - sleep: 4.8s
  - kill_task: second
  - sleep: 300ms
  - resume: server-1
  - sleep: 14.2s
  - evaluate: web
