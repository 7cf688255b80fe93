title: Scaling adds the lowest names, stops the highest and keeps the rest running
x-rows: [changed-in-place, shortfall, surplus]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - submit: {job: web, count: 4}
  - wait: {allocs: {status: running}, count: 4}
  - submit: {job: web, count: 1}
  - wait: {allocs: {status: complete}, count: 3}
  - submit: {job: web, count: 2}
