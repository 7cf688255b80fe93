title: A sync that a second absence has made stale is done again at once
format: 1
cluster: {clients: 1, heartbeat: 10s}
jobs:
  web:
    spec: |
      job "web" {
        group "side" {
          disconnect { replace = false }
          task "other" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - power_off: client-1
  - settle
  - power_on: client-1
  - sleep: 250ms
  - partition: {node: client-1, mode: drop}
  - settle
