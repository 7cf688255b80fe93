title: A system update still waits for its failed alloc when that has been collected
jobs:
  good:
    spec: &monitor |
      job "monitor" {
        type = "system"
        group "app" {
          update { max_parallel = 1 }
          task "main" { driver = "raw_exec" }
        }
      }
  bad:
    spec: *monitor
    task: {fails_to_start: true}
steps:
  - submit: good
  - submit: {job: bad, wait: false}
  - sleep: 5s
  - evaluate: bad
  - sleep: 5s
  - gc: server-1
  - sleep: 1m
