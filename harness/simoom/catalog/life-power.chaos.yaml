title: Each job type restarts after a reboot, and moves or waits during an outage
cluster: {heartbeat_grace: 10s}  # Longer than a reboot takes.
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
  # A reboot that the server does not notice restarts the same allocs.
  - wait: {runs: {job: web, alive: true}, as: original}
  - reboot: client-1
  - expect: {runs: {node: client-1, alive: true}, count: 3}
  - expect: {runs: {alloc: original}, count: 2}
  # An outage moves the service and the batch work. The system alloc waits for its node.
  - power_off: client-1
  - expect: {allocs: {replaces: original, node: client-2, status: running}}
  - expect: {allocs: {job: report, node: client-2, status: complete}}
  - power_on: client-1
  - settle
  - expect: {runs: {job: [web, report], node: client-1, alive: true}, count: 0}
  - expect: {runs: {job: logs, node: client-1, alive: true}, count: 1}
  - expect: {runs: {job: logs, node: client-2}, count: 1}
