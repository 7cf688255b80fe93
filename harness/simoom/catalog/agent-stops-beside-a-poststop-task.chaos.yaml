title: An agent that is stopped in the middle of an update of a job with a poststop task exits
cluster: {clients: 1, heartbeat_grace: 60s}
jobs:
  web:
    task: {by_task: {server: {stops_after: 3s}}}
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
          task "tidy" {
            driver = "raw_exec"
            lifecycle { hook = "poststop" }
          }
        }
      }
steps:
  - submit: web
  # The new alloc waits on the same node for the old one to end.
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - sleep: 1s
  - stop_agent: {node: client-1, within: 15s}
  - start_agent: client-1
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: task-lifecycle}
