title: A system job evicts the lowest priority that makes room, which comes back later
x-rows: [eviction]
cluster: {clients: 1}
jobs:
  low:
    spec: |
      job "low" {
        priority = 20
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 1000 }
          }
        }
      }
  small:
    spec: |
      job "small" {
        priority = 20
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 200 }
          }
        }
      }
  middle:
    spec: |
      job "middle" {
        priority = 30
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 1000 }
          }
        }
      }
  peer:
    spec: |
      job "peer" {
        priority = 41
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 1500 }
          }
        }
      }
  high:
    spec: |
      job "high" {
        type = "system"
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 1000 }
          }
        }
      }
steps:
  - submit: low
  - submit: small
  - submit: middle
  - submit: peer
  - submit: high
  - wait: {allocs: {job: low, desired: evict, status: complete}}
  - wait: {evals: {job: low, status: blocked}}
  - stop_job: high
  - wait: {allocs: {job: low, status: running}}
