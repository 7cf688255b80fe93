title: A reboot that the server has heard of has no bearing on the next absence
format: 1
cluster: {heartbeat: 10s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect {
            lost_after = "10m"
            reconcile  = "longest_running"
          }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web}, as: alloc1}
  - reboot: alloc1.node
  - sleep: 5s
  - partition: alloc1.node
  - settle
