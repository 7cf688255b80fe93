title: Dispatches that race with one idempotency token give one child
source: https://github.com/hashicorp/nomad/issues/26690
cluster: {clients: 1}
jobs:
  export:
    spec: |
      job "export" {
        datacenters = ["dc1"]
        type        = "batch"
        parameterized {}
        group "app" {
          task "work" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: export
  - dispatch: {job: export, token: first, at_once: 8}
  - dispatch: {job: export, token: second, at_once: 8}
  - dispatch: {job: export, token: third, at_once: 8}
  - dispatch: {job: export, token: fourth, at_once: 8}
  - settle
  - expect: {runs: {job: export}, count: 4, within: 0s}
known:
  - {targets: ["nomad:1.9.7"], violates: launch-policy}
