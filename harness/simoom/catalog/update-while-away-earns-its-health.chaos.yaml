title: An alloc that is updated in place during a disconnect has to prove itself again
cluster: {clients: 1}
jobs:
  old:
    vars: {healthy_after: 1s}
    spec: &web |
      variable "healthy_after" {}
      job "web" {
        group "app" {
          disconnect {
            lost_after = "1h"
            replace    = false
          }
          update { min_healthy_time = var.healthy_after }
          task "server" { driver = "raw_exec" }
        }
      }
  new: {vars: {healthy_after: 20s}, spec: *web}
steps:
  - submit: old
  - partition: client-1
  - wait: {allocs: {job: old, status: unknown}}
  - submit: {job: new, wait: false}
  - sleep: 2s
  - heal
  - wait: {allocs: {job: new, version: 1, status: running}}
  - expect: {allocs: {job: new, version: 1, healthy: true}, count: 0, within: 0s, for: 5s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: rollout-policy}
