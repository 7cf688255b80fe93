title: An alloc may wait for the room of one of lower priority that was stopping already
format: 1
cluster: {clients: {client-1: {cpu: 1200}}}
jobs:
  low:
    spec: |
      job "low" {
        type     = "system"
        priority = 20
        group "app" {
          task "app" {
            driver       = "raw_exec"
            kill_timeout = "25s"
            resources { cpu = 300 }
          }
        }
      }
    task: {ignores_stop: true}
  middle:
    spec: |
      job "middle" {
        type = "system"
        group "app" {
          task "app" { driver = "raw_exec" }
        }
      }
  high:
    spec: |
      job "high" {
        group "app" {
          task "app" { driver = "raw_exec" }
        }
      }
  polite:
    spec: |
      job "polite" {
        type = "batch"
        group "app" {
          task "app" {
            driver = "raw_exec"
            resources { cpu = 400 }
          }
        }
      }
steps:
  - submit: low
  - submit: middle
  - submit: high
  - kill_agent: client-1
  - sleep: 5s
  - submit: {job: polite, count: 2}
