title: A rollout goes on at its pace when the leader is killed
cluster: {servers: 3, clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 3
          update { min_healthy_time = "3s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - wait: {nodes: {leader: true}, as: old}
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - wait: {allocs: {job: web, version: 1, status: running}}
  - kill_agent: old.node
  - wait: {nodes: {node: old.node, leader: false}}
  # The rest is left to the next leader.
  - expect: {allocs: {job: web, version: 0, desired: run}, within: 0s}
  - expect: {deployments: {job: web, status: successful}, count: 2, within: 90s}
  - expect: {allocs: {job: web, version: 1, status: running}, count: 3}
  - expect: {runs: {job: web}, count: 6, within: 0s}
