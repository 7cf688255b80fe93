cluster: {clients: 1, heartbeat_grace: 5s}
jobs:
  web:
    spec: |
      job "web" {
        task "app" { driver = "raw_exec" }
      }
steps:
  - submit: web
  - partition: client-1
  - restart_agent: server-1
  - sleep: 5s
  - heal: client-1
  - kill_agent: client-1
  - wait: {nodes: {status: down}}
