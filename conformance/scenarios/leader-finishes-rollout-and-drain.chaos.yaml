title: New leaders carry a rollout and a drain on from where they stood
x-rows: [new-leader, changed-tasks, migrating]
cluster: {servers: 3}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update { min_healthy_time = "3s" }
          migrate { min_healthy_time = "3s" }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - wait: {allocs: {job: web, version: 1, status: running}}
  - wait: {nodes: {leader: true}, as: first}
  - kill_agent: first.node
  - wait: {deployments: {job: web, status: successful}, count: 2}
  - start_agent: first.node
  - uncordon: client-2
  - settle
  - drain: client-1
  - wait: {allocs: {node: client-2, status: running}}
  - kill_agent: leader
  - wait: {allocs: {node: client-2, status: running}, count: 2}
