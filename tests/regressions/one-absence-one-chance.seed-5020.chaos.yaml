title: Attempts that were spent when a node left stay spent until it has been ready
format: 1
cluster: {heartbeat_grace: 10s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "10m" }
          reschedule {
            attempts  = 1
            interval  = "1m"
            delay     = "10s"
            unlimited = false
          }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - reboot: {node: client-1, down_for: 39s}
  - power_off: client-2
  - sleep: 1s
  - power_off: client-1
  - settle
  - power_on: client-1
  - power_on: client-2
  - wait: {nodes: {node: client-1, status: ready}}
  - partition: client-2
  - settle
  - heal
  - pause: client-2
  - sleep: 47s
