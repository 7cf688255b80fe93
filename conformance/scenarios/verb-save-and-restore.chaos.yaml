title: A restored snapshot undoes a cordon and a job that found no room, and leaves running work alone
x-rows: [current, shortfall]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
  late:
    spec: |
      job "late" {
        group "app" {
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - save_snapshot
  - cordon: client-1
  - submit: late
  - restore_snapshot
  - wait: {nodes: {eligible: true}}
  - submit: {job: web, count: 2}
