title: A server that stops just after a plan costs the record none of it
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 3
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - restart_agent: server-1
