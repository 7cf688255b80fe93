title: While a canary waits, a lost alloc is replaced even if its name lies beyond the count
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          restart { attempts = 0 }
          reschedule {
            attempts  = 0
            unlimited = false
          }
          update { canary = 1 }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {name: "web.app[0]"}, as: first}
  - wait: {runs: {name: "web.app[1]"}, as: second}
  - kill_task: first
  - sleep: 5s
  - submit: {job: web, count: 1, env: {RELEASE: hidden-1}}
  - power_off: second.node
  - sleep: 1m
