title: A task whose executor is killed is not reported with exit code 0
source: https://github.com/hashicorp/nomad/pull/25453
cluster: {clients: 1, heartbeat_grace: 10s}
jobs:
  report:
    task: {runs_for: forever}
    spec: |
      job "report" {
        datacenters = ["dc1"]
        type        = "batch"
        group "app" {
          restart {
            attempts = 0
            mode     = "fail"
          }
          reschedule {
            attempts  = 0
            unlimited = false
          }
          task "work" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: report
  - wait: {runs: {job: report, alive: true}, as: original}
  # The task goes too before the agent looks, or it would be an orphan, which is another bug.
  - pause: client-1
  - kill_executor: original
  - kill_task: original
  - resume: client-1
  - wait: {tasks: {alloc: original, state: dead}}
  - expect: {tasks: {alloc: original, exit_code: 0}, count: 0, within: 0s}
known:
  - {targets: ["nomad:1.9.7"], violates: true-status}
