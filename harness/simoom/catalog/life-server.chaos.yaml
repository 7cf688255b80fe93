title: Each job type runs on while the server is killed and rebooted
cluster: {clients: 1}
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
    task: {runs_for: 5s}
    spec: |
      job "report" {
        type = "batch"
        task "render" { driver = "raw_exec" }
      }
  patch:
    task: {runs_for: 5s}
    spec: |
      job "patch" {
        type = "sysbatch"
        task "apply" { driver = "raw_exec" }
      }
steps:
  - submit: web
  - submit: logs
  - together: [submit: report, submit: patch]
  - wait: {runs: {alive: true}, count: 4}
  - never: {runs: {node: client-1}, min: 5}
  # The batch work ends while there is no server to tell.
  - kill_agent: server-1
  - expect: {runs: {job: [report, patch], exit_code: 0}, count: 2}
  - start_agent: server-1
  - expect: {allocs: {job: [report, patch], status: complete}, count: 2}
  - reboot: {node: server-1, down_for: 2s}
  - settle
  - expect: {runs: {job: [web, logs], alive: true}, count: 2}
  # The server still knows what it placed.
  - together: [stop_job: web, stop_job: logs]
  - expect: {runs: {alive: true}, count: 0}
