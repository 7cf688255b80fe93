title: Of three allocs of one name, two may come back together and the oldest stay
format: 1
cluster: {clients: 5}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          disconnect { lost_after = "10m" }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
          }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - reboot: {node: client-1, down_for: 5s}
  - submit: {job: web, count: 1}
  - submit: {job: web, count: 2}
  - partition: client-3
  - settle
  - heal
  - sleep: 1s
  - partition: client-3
  - settle
  - pause: client-4
  - sleep: 10s
