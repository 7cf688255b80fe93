title: A version whose canaries failed stays out, even once its deployment has been collected
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update {
            canary           = 1
            min_healthy_time = "1s"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - submit: {job: web, env: {RELEASE: "2"}}
  - fail_deployment: web
  - wait: {allocs: {job: web, version: 1, status: complete}}
  - gc: leader
  - drain: original.node
  - wait: {allocs: {replaces: original}}
  - expect: {allocs: {replaces: original, version: 0}, within: 0s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: rollout-policy}
