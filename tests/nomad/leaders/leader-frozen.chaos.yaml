title: A job is updated while the leader is frozen
cluster: {servers: 3, clients: 1}
jobs:
  web: {file: web.nomad.hcl}
steps:
  - submit: web
  - wait: {nodes: {leader: true}, as: old}
  - pause: old.node
  - wait: {nodes: {node: old.node, leader: false}}
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - resume: old.node
  - expect: {deployments: {job: web, status: successful}, count: 2, within: 90s}
