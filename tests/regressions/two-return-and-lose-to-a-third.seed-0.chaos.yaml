title: An original and its replacement that return together may both lose to a third
cluster: {clients: 2}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect {
            lost_after = "1h"
            reconcile  = "keep_replacement"
          }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
          }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web}, as: first}
  - partition: first.node
  - wait: {allocs: {replaces: first, status: running}, as: second}
  - partition: second.node
  - settle
  - heal: first.node
  - sleep: 100ms
  - heal: second.node
