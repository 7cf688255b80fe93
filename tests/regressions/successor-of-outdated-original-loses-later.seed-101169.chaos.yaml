title: What replaced an outdated original may lose a reconnect of its own
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "10m" }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - partition: client-2
  - wait: {nodes: {node: client-2, status: [disconnected, down]}}
  - submit: {job: web, count: 2}
  - heal
  - sleep: 1s
  - power_off: client-2
  - settle
