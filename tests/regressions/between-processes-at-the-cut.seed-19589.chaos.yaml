title: A task that was between two processes when its node left did not live through
format: 1
cluster: {heartbeat_grace: 10s}
jobs:
  web:
    spec: |
      job "web" {
        group "side" {
          disconnect { lost_after = "1m" }
          reschedule { delay = "5s" }
          task "other" { driver = "raw_exec" }
          task "peer" { driver = "raw_exec" }
        }
      }
    task: {by_task: {peer: {runs_for: 15s, exit_code: 1}}}
steps:
  - submit: web
  - wait: {runs: {job: web}, as: alloc1}
  - repeat:
      times: 2
      steps:
        - sleep: 4s
        - sleep: 2s
  - partition: alloc1.node
  - sleep: 17s
