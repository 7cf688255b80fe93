title: The release that mends a system job's failed update reaches every node
source: https://github.com/hashicorp/nomad/issues/28538
cluster: {clients: 3}
jobs:
  good:
    spec: &agent |
      job "agent" {
        type = "system"
        update {
          max_parallel      = 1
          min_healthy_time  = "5s"
          healthy_deadline  = "10s"
          progress_deadline = "15s"
        }
        group "app" {
          restart {
            attempts = 0
            mode     = "fail"
          }
          task "daemon" { driver = "raw_exec" }
        }
      }
  bad:
    task: {runs_for: 2s, exit_code: 1}
    spec: *agent
steps:
  - submit: good
  - wait: {allocs: {job: good, healthy: true}, count: 3}
  - submit: {job: bad, wait: false}
  - wait: {deployments: {job: bad, status: failed}}
  - submit: {job: good, env: {FIX: "1"}, wait: false}
  - expect: {allocs: {job: good, version: 2, status: running}, count: 3, within: 45s}
known:
  - {targets: ["nomad:1.11.3"], violates: rollout-policy}
