title: A service evicts only once no node has room, and evicted batch work runs again
x-rows: [eviction]
x-compare: [node]
cluster:
  clients: {a: {memory: 2048}, b: {}}
  server_config: |
    server {
      default_scheduler_config {
        preemption_config { service_scheduler_enabled = true }
      }
    }
jobs:
  low:
    task: {runs_for: forever}
    spec: |
      job "low" {
        type = "batch"
        priority = 20
        group "app" {
          task "main" {
            driver = "raw_exec"
            resources { memory = 1500 }
          }
        }
      }
  high:
    spec: |
      job "high" {
        group "app" {
          count = 2
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 2000 }
          }
        }
      }
steps:
  - submit: low
  - submit: high
  - submit: {job: high, count: 3}
  - wait: {allocs: {job: low, desired: evict, status: complete}}
  - cordon: b  # Or it would go to whichever node happens to have room first.
  - stop_job: high
  - wait: {allocs: {job: low, status: running}}
