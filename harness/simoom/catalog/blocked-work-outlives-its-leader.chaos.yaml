title: Blocked work is placed if room appears just before the leader is lost
cluster: {servers: 3, clients: 1, heartbeat_grace: 30s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-1
  - submit: {job: web, wait: false}
  - wait: {evals: {job: web, status: blocked}}
  - wait: {nodes: {leader: true}, as: old}
  # The followers get the write, but the leader dies before it can act on it.
  - latency: {node: old.node, delay: 180ms, from: [server-1, server-2, server-3]}
  - sleep: 14s  # A new client registers once more, which would release the blocked eval.
  - together:
      - uncordon: client-1
      - [sleep: 280ms, kill_agent: old.node]
  - wait: {nodes: {node: client-1, eligible: true}, within: 15s}
known:
  - {targets: ["nomad:1.11.3"], violates: converges}
