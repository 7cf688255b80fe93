title: A system alloc that fails while it awaits its turn in an update is owed no replacement
jobs:
  monitor:
    spec: |
      job "monitor" {
        type = "system"
        group "app" {
          restart { attempts = 0 }
          update {
            max_parallel     = 1
            min_healthy_time = "1m"
          }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: monitor
  - submit: {job: monitor, env: {RELEASE: hidden-1}, wait: false}
  - sleep: 5s
  - wait: {allocs: {job: monitor, version: 0, desired: run}, as: old}
  - kill_task: old
  - sleep: 2m
