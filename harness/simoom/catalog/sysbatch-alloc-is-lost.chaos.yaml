title: Sysbatch work on a node that is down is marked lost, so that its job can end
# Nomad's docs say that the allocs of a client that fails to heartbeat are marked lost. The eval that
# would do so went with https://github.com/hashicorp/nomad/pull/23858, which was to prevent placements.
jobs:
  patch:
    task: {by_node: {client-2: {runs_for: forever}}}
    spec: |
      job "patch" {
        type = "sysbatch"
        task "apply" { driver = "raw_exec" }
      }
steps:
  - submit: patch
  - wait: {allocs: {node: client-2, status: running}, as: original}
  - remove_client: client-2
  - wait: {nodes: {node: client-2, status: down}}
  - expect: {allocs: {alloc: original, status: lost}, within: 20s}
  - expect: {jobs: {job: patch, status: dead}, within: 5s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: disconnect-policy}
