title: A deployment that began during a disconnect succeeds once its count is healthy
jobs:
  old:
    vars: {timeout: 5s}
    spec: &web |
      variable "timeout" {}
      job "web" {
        group "app" {
          disconnect {
            lost_after = "1h"
            reconcile  = "keep_original"
          }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
          }
          update {
            min_healthy_time  = "8s"
            healthy_deadline  = "15s"
            progress_deadline = "20s"
          }
          task "server" {
            driver       = "raw_exec"
            kill_timeout = var.timeout
          }
        }
      }
  new: {vars: {timeout: 6s}, spec: *web}
steps:
  - submit: old
  - wait: {runs: {job: old}, as: original}
  - partition: original.node
  - wait: {allocs: {replaces: original, status: running}}
  - submit: {job: new, wait: false}
  - wait: {deployments: {job: new, version: 1}}
  - heal
  - wait: {deployments: {job: new, version: 1, status: [successful, failed]}}
  - expect: {deployments: {job: new, version: 1, status: successful}, within: 0s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: rollout-policy}
