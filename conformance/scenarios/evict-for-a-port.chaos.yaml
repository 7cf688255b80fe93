title: A system job wants a port that a lower priority holds
x-rows: [eviction, static-port]
cluster: {clients: {a: {}}}
jobs:
  low:
    spec: |
      job "low" {
        priority = 20
        group "app" {
          network {
            port "http" { static = 8080 }
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  high:
    spec: |
      job "high" {
        type = "system"
        group "app" {
          network {
            port "http" { static = 8080 }
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: low
  - submit: {job: high, wait: false}
