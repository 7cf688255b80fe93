title: Each job type outlasts a bad link, and recovers from a cut one
cluster: {heartbeat_grace: 5s}
jobs:
  web:
    spec: |
      job "web" {
        group "server" {
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
  logs:
    spec: |
      job "logs" {
        type = "system"
        task "shipper" { driver = "raw_exec" }
      }
  report:
    task: {runs_for: forever, by_node: {client-2: {runs_for: 2s}}}
    spec: |
      job "report" {
        type = "batch"
        task "render" { driver = "raw_exec" }
      }
  patch:
    spec: |
      job "patch" {
        type = "sysbatch"
        task "apply" { driver = "raw_exec" }
      }
steps:
  - submit: logs
  - submit: patch
  - cordon: client-2
  - submit: web
  - submit: report
  - uncordon: client-2
  - wait: {allocs: {job: patch, status: complete}, count: 2}
  - never: {runs: {job: patch}, min: 3}
  # A slow link that loses its connections disturbs nothing.
  - latency: {node: client-1, delay: 100ms, jitter: 50ms}
  - reset_connections: client-1
  - expect: {runs: {node: client-1, alive: true}, count: 3, within: 1s, for: 3s}
  # A cut moves the service and the batch work, but not the system alloc.
  - partition: client-1
  - expect: {runs: {job: web, node: client-2, alive: true}}
  - expect: {allocs: {job: report, node: client-2, status: complete}}
  - heal
  - expect: {runs: {job: [web, report], node: client-1, alive: true}, count: 0}
  - settle
  - expect: {runs: {job: web, alive: true}, count: 1}
  - expect: {runs: {job: logs, node: client-1, alive: true}, count: 1}
  - expect: {runs: {job: logs, node: client-2}, count: 1}
