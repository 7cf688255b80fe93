title: A lost alloc's replacement keeps its index while canaries await promotion
# Of NOMAD_ALLOC_INDEX, Nomad's docs say: "The index is unique within a given version of a job, but
# canaries or failed tasks in a deployment may reuse the index". Neither copy here is one of those.
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update {
            canary           = 2
            min_healthy_time = "1s"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - uncordon: client-2
  - cordon: client-1
  - submit: {job: web, env: {RELEASE: "2"}}
  - remove_client: client-1
  - wait: {allocs: {version: 0, node: client-2, status: running}, count: 2}
  - expect: {allocs: {version: 0, name: "web.app[1]", status: running}, count: 1, within: 0s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-duplicates}
