title: Two allocs that both need the room of one that is slow to stop both start when it has ended
cluster: {clients: 1, memory: 1000}
jobs:
  low:
    spec: |
      job "low" {
        priority = 10
        group "app" {
          task "main" {
            driver       = "raw_exec"
            kill_timeout = "25s"
            resources { memory = 1000 }
          }
        }
      }
    task: {ignores_stop: true}
  first:
    spec: |
      job "first" {
        type = "system"
        group "app" {
          task "main" { driver = "raw_exec" }
        }
      }
  second:
    spec: |
      job "second" {
        type = "system"
        group "app" {
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: low
  - submit: {job: first, wait: false}
  - submit: {job: second, wait: false}
  - sleep: 1m
