title: A restarted agent does not take up the finished allocs that it had collected
source: https://github.com/hashicorp/nomad/issues/20354
cluster: {clients: 1}
jobs:
  report:
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          count = 5
          task "build" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: complete}, count: 5}
  - gc: client-1
  - restart_agent: client-1
  - settle
known:
  - defects: [pull-terminal-allocs]
    violates: lean-restart
  - targets: ["nomad:*"]
    violates: lean-restart
