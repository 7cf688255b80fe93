title: Blocked work is placed if room appears just before the leader is lost
cluster: {servers: 3, clients: 1, heartbeat_grace: 30s}
jobs:
  hog:
    task: {stops_after: 3s}
    spec: |
      job "hog" {
        group "app" {
          update { max_parallel = 0 }
          task "server" {
            driver = "raw_exec"
            resources { memory = 3000 }
          }
        }
      }
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          task "server" {
            driver = "raw_exec"
            resources { memory = 3000 }
          }
        }
      }
steps:
  - submit: hog
  - submit: {job: web, wait: false}
  - wait: {evals: {job: web, status: blocked}}
  - wait: {nodes: {leader: true}, as: old}
  # So that the leader cannot commit a placement before it is cut off.
  - latency: {node: old.node, delay: 150ms, from: [server-1, server-2, server-3]}
  - stop_job: hog
  - wait: {allocs: {job: hog, status: complete}}
  - partition: {node: old.node, mode: refuse, from: [server-1, server-2, server-3]}
  - kill_agent: old.node
  - expect: {allocs: {job: web}, within: 20s}
known:
  - {targets: ["nomad:1.11.3"], violates: converges}
