title: An alloc that is updated in place before its start is reported becomes healthy
cluster: {clients: 1, heartbeat_grace: 30s}
jobs:
  old:
    vars: {timeout: 5s}
    task: &slow-setup {by_task: {setup: {runs_for: 4s}}}
    spec: &web |
      variable "timeout" {}
      job "web" {
        group "app" {
          update { min_healthy_time = "3s" }
          task "setup" {
            driver = "raw_exec"
            lifecycle { hook = "prestart" }
          }
          task "server" {
            driver       = "raw_exec"
            kill_timeout = var.timeout
          }
        }
      }
  new: {vars: {timeout: 6s}, task: *slow-setup, spec: *web}
steps:
  - submit: {job: old, wait: false}
  - wait: {tasks: {task: setup, state: running}}
  - partition: client-1  # Holds back the report, for less than the heartbeat_grace.
  - wait: {runs: {task: server, alive: true}}
  - submit: {job: new, wait: false}
  - wait: {allocs: {version: 1}}
  - heal
  - expect: {allocs: {version: 1, healthy: true}, within: 30s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: rollout-policy}
