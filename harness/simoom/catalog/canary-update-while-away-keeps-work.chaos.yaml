title: A canary update that comes while the only node is away does not leave the group empty
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          disconnect { lost_after = "10m" }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
            unlimited      = true
          }
          update {
            min_healthy_time = "1s"
            canary           = 1
            auto_promote     = true
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - partition: client-1
  - wait: {allocs: {job: web, status: unknown}, count: 2}
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  # Past the reschedule delay, with no room for a replacement.
  - sleep: 8s
  - heal
known:
  - targets: ["nomad:1.9.7", "nomad:1.11.2", "nomad:1.11.3"]
    violates: converges
