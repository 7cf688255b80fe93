title: The winner of one reconnect may lose the next
cluster: {heartbeat: 2s, heartbeat_grace: 5s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          disconnect { lost_after = "10m" }
          reschedule {
            delay_function = "constant"
            unlimited      = true
          }
          update {
            min_healthy_time = "10s"
            auto_revert      = true
          }
          task "main" { driver = "raw_exec" }
        }
        group "side" {
          count = 4
          disconnect {
            lost_after = "1h"
            replace    = false
            reconcile  = "longest_running"
          }
          restart { attempts = 0 }
          reschedule {
            attempts       = 0
            delay          = "15s"
            delay_function = "fibonacci"
            max_delay      = "2m"
            unlimited      = true
          }
          update {
            max_parallel     = 2
            min_healthy_time = "1s"
          }
          migrate {
            max_parallel     = 2
            min_healthy_time = "5s"
          }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {name: "web.side[3]"}, as: alloc1}
  - heal: alloc1.node
  - wait: {runs: {job: web}, as: alloc2}
  - power_off: alloc2.node
  - settle
  - power_on: alloc2.node
  - partition: alloc1.node
  - sleep: 1m56s
  - partition: alloc2.node
  - heal: alloc1.node
  - settle
  - power_off: alloc2.node
