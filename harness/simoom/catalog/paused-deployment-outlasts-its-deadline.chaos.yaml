title: A deployment that is paused past its progress deadline does not fail
source: https://github.com/hashicorp/nomad/pull/27804
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        datacenters = ["dc1"]
        group "app" {
          count = 2
          update {
            min_healthy_time  = "3s"
            healthy_deadline  = "10s"
            progress_deadline = "12s"
          }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - submit: {job: web, env: {RELEASE: two}, wait: false}
  - wait: {allocs: {job: web, version: 1}}
  - pause_deployment: web
  - expect: {deployments: {job: web, version: 1, status: paused}, for: 25s}
  - resume_deployment: web
  - expect: {deployments: {job: web, version: 1, status: successful}}
known:
  # Fixed in a release of 2.0.
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: rollout-policy}
