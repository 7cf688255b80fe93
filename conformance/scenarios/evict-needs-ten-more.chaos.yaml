title: A priority that is 10 higher evicts and one that is 9 higher does not, nor does a service
x-rows: [eviction]
cluster: {clients: 1}
jobs:
  low:
    spec: |
      job "low" {
        priority = 40
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 3000 }
          }
        }
      }
  service:
    spec: |
      job "service" {
        priority = 90
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 3000 }
          }
        }
      }
  once:
    spec: |
      job "once" {
        type = "sysbatch"
        priority = 90
        group "app" {
          task "main" {
            driver = "raw_exec"
            resources { memory = 3000 }
          }
        }
      }
  nine:
    spec: |
      job "nine" {
        type = "system"
        priority = 49
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 3000 }
          }
        }
      }
  ten:
    spec: |
      job "ten" {
        type = "system"
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 2000 }
          }
        }
      }
steps:
  - submit: low
  - submit: {job: service, wait: false}
  - submit: {job: once, wait: false}
  - submit: {job: nine, wait: false}
  - sleep: 2s
  - submit: {job: ten, wait: false}
  - wait: {allocs: {job: ten, status: running}}
