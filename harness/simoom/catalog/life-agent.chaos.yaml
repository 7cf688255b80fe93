title: Each job type runs once through a frozen, a killed and a restarted agent
cluster: {clients: 1, heartbeat_grace: 30s}  # The node is never missed.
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
    task: {runs_for: 8s}
    spec: |
      job "report" {
        type = "batch"
        task "render" { driver = "raw_exec" }
      }
  patch:
    task: {runs_for: 8s}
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
  - wait: {allocs: {status: running}, count: 4}
  - never: {runs: {node: client-1}, min: 5}
  - pause: client-1
  - sleep: 2s
  - resume: client-1
  # The batch work ends while no agent is there to see it.
  - kill_agent: client-1
  - expect: {runs: {job: [report, patch], exit_code: 0}, count: 2}
  - start_agent: client-1
  - expect: {allocs: {job: [report, patch], status: complete}, count: 2}
  - restart_agent: client-1
  - settle
  - expect: {runs: {job: [web, logs], alive: true}, count: 2}
