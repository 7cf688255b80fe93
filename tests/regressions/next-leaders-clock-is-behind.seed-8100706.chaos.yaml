title: A launch that a leader could not commit is not owed by one whose clock is behind
format: 1
cluster: {servers: 3, clients: 1, heartbeat: 1m, heartbeat_grace: 1m}
jobs:
  minutely:
    spec: |
      job "minutely" {
        type = "batch"
        group "app" {
          task "app" {
            driver = "raw_exec"
            resources {
              cpu    = 50
              memory = 50
            }
          }
        }
        periodic {
          cron    = "* * * * *"
          enabled = true
        }
      }
    keep: [periodic]
    task: {runs_for: 2s}
  encode:
    spec: |
      job "encode" {
        type = "batch"
        group "app" {
          task "app" {
            driver = "raw_exec"
            resources {
              cpu    = 50
              memory = 50
            }
          }
        }
        parameterized { payload = "optional" }
      }
    keep: [parameterized]
steps:
  - shift_clock: {node: server-2, by: 1h}
  - shift_clock: {node: server-3, by: 1h}
  - submit: {job: minutely, wait: false}
  - submit: {job: encode, wait: false}
  - wait: {nodes: {leader: true}, as: leader1}
  - pause: leader1.node
  - sleep: 6s
  - resume: leader1.node
  - sleep: 24s
  - wait: {runs: {job: minutely, alive: true}, within: 2m}
  - sleep: 58.5s
  - dispatch: {job: encode, token: a}
  - sleep: 1s
  - wait: {nodes: {leader: true}, as: leader2}
  - partition: {node: leader2.node, mode: refuse, from: [server-1, server-2, server-3]}
  - sleep: 6s
  - heal: {node: leader2.node, from: [server-1, server-2, server-3]}
  - sleep: 2m10s
  - stop_job: minutely
  - dispatch: {job: encode, token: a}
  - sleep: 5m10s
  - settle: {quiet: 45s, within: 15m}
