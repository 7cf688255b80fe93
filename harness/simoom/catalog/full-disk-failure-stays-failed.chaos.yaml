title: Batch work that could not start on a full disk is not called complete after an agent restart
cluster: {clients: 1, heartbeat_grace: 30s}
jobs:
  report:
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          reschedule {
            delay          = "10s"
            delay_function = "constant"
          }
          task "build" { driver = "raw_exec" }
        }
      }
steps:
  - fill_disk: client-1
  - submit: {job: report, wait: false}
  - sleep: 3s  # An agent may fail the alloc, or wait for room.
  - free_disk: client-1
  - restart_agent: client-1
  - expect: {runs: {job: report, exit_code: 0}, within: 15s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: true-status}
