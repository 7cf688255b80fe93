title: A new leader places what was waiting for room, and leaves the rest alone
x-rows: [new-leader]
cluster: {servers: 3, clients: 1}
jobs:
  first:
    spec: |
      job "first" {
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 3000 }
          }
        }
      }
  second:
    spec: |
      job "second" {
        group "app" {
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 3000 }
          }
        }
      }
steps:
  - submit: first
  - submit: {job: second, wait: false}
  - wait: {evals: {job: second, status: blocked}}
  - kill_agent: leader
  - stop_job: first
  - wait: {allocs: {job: second, status: running}}
