title: A changed task replaces each alloc in turn
x-rows: [changed-tasks]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - submit: {job: web, env: {RELEASE: "2"}}
