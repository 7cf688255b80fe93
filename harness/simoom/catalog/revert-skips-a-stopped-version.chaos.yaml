title: A failed deployment does not revert to the version that stopped the job
# By the docs of `update`, a version is stable once its deployment's allocs were healthy.
# A stop has no deployment. https://developer.hashicorp.com/nomad/docs/job-specification/update
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update {
            auto_revert      = true
            min_healthy_time = "5s"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - stop_job: web
  - wait: {runs: {job: web, alive: true}, count: 0}
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - fail_deployment: web
  - expect: {allocs: {job: web, version: 3, status: running}, within: 10s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: rollout-policy}
