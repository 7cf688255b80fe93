title: A system job's update goes no further while its deployment is paused
jobs:
  agent:
    spec: |
      job "agent" {
        type = "system"
        update {
          max_parallel     = 1
          min_healthy_time = "3s"
        }
        group "app" {
          task "daemon" { driver = "raw_exec" }
        }
      }
steps:
  - submit: agent
  - submit: {job: agent, env: {RELEASE: "2"}, wait: false}
  - wait: {allocs: {job: agent, version: 1}}
  - pause_deployment: agent
  - wait: {allocs: {job: agent, version: 1, healthy: true}}
  - expect: {allocs: {job: agent, version: 0, desired: run}, count: 1, within: 0s, for: 4s}
known:
  - {targets: ["nomad:1.11.3"], violates: rollout-policy}
