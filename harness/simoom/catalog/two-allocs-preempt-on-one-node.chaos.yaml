title: A job that must evict to fit two allocs on one node gets both
cluster:
  clients: 1
  server_config: |
    server {
      default_scheduler_config {
        preemption_config { service_scheduler_enabled = true }
      }
    }
jobs:
  low:
    spec: |
      job "low" {
        priority = 20
        group "app" {
          count = 4
          update { max_parallel = 0 }
          task "server" {
            driver = "raw_exec"
            resources { memory = 900 }
          }
        }
      }
  high:
    spec: |
      job "high" {
        priority = 80
        group "app" {
          count = 2
          update { max_parallel = 0 }
          task "server" {
            driver = "raw_exec"
            resources { memory = 2000 }
          }
        }
      }
steps:
  - submit: low
  - submit: {job: high, wait: false}
  - expect: {runs: {job: high, alive: true}, count: 2, within: 16s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: converges}
