title: A deployment waits for the replacement of an alloc that had failed before it began
source: https://github.com/hashicorp/nomad/issues/16588
jobs:
  old:
    vars: {healthy_after: 1s}
    spec: &web |
      variable "healthy_after" {}
      job "web" {
        group "app" {
          restart { attempts = 0 }
          reschedule {
            delay          = "8s"
            delay_function = "constant"
          }
          update { min_healthy_time = var.healthy_after }
          task "server" { driver = "raw_exec" }
        }
      }
  new: {vars: {healthy_after: 10s}, spec: *web}
steps:
  - submit: old
  - wait: {runs: {job: old, alive: true}, as: first}
  - kill_task: first
  - wait: {allocs: {alloc: first, status: failed}}
  - sleep: 1s
  - submit: {job: new, count: 2}
  - expect: {allocs: {version: 1, healthy: true}, count: 2, within: 0s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: rollout-policy}
