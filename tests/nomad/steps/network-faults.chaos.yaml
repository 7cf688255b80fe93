title: Each network fault takes effect, and ends when healed
cluster: {clients: 4}
jobs:
  logs:
    spec: |
      job "logs" {
        type = "system"
        group "ship" {
          disconnect { lost_after = "10m" }
          task "agent" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: logs
  - wait: {allocs: {job: logs, status: running}, count: 4}
  - partition: {node: client-1, mode: drop}
  - partition: {node: client-2, mode: refuse}
  - partition: {node: client-3, direction: out}
  - partition: {node: client-4, direction: in}
  # The server may go on hearing from client-4.
  - expect: {nodes: {node: [client-1, client-2, client-3], status: disconnected}, count: 3}
  - heal
  - expect: {nodes: {status: ready}, count: 4, within: 90s}
  - expect: {allocs: {job: logs, status: running}, count: 4}
  # A round trip now takes longer than a heartbeat and its grace.
  - latency: {node: client-1, delay: 3s, jitter: 100ms}
  - throttle: {node: client-2, rate: 50}
  - reset_connections: client-3
  - expect: {nodes: {node: client-1, status: disconnected}}
  - heal: client-1
  - expect: {nodes: {status: ready}, count: 4, within: 90s}
  - partition: server-1
  - expect: {nodes: {status: disconnected}, count: 4}
  - heal
  - expect: {nodes: {status: ready}, count: 4, within: 90s}
  - expect: {runs: {job: logs, alive: true}, count: 4}
