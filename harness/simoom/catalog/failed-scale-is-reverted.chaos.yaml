title: A higher count whose deployment fails is taken back under `auto_revert`
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update {
            min_healthy_time  = "1s"
            healthy_deadline  = "4s"
            progress_deadline = "5s"
            auto_revert       = true
          }
          constraint { distinct_hosts = true }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - scale: {job: web, count: 2}
  - wait: {deployments: {job: web, status: failed}}
  - expect: {jobs: {job: web, version: 2}, within: 10s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: rollout-policy}
