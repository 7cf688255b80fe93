title: A task that restarts while its client's disk is full does not run twice after an agent restart
cluster: {clients: 1, heartbeat_grace: 30s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          restart { delay = "1s" }
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - fill_disk: client-1
  - kill_task: original
  - sleep: 4s  # Past the restart delay. An agent may also wait for room.
  - kill_agent: client-1
  - free_disk: client-1
  - start_agent: client-1
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-duplicates}
