configure() {  # MACHINE FOLDER
  tar -C "$2" -c . | ssh "$1" "rm -rf $REPRO/config; mkdir -p $REPRO/config; tar -C $REPRO/config -x"
}

start_agent() {  # MACHINE [PROGRAM], unless it runs. Later starts use the same program.
  ssh -n "$1" "cd $REPRO; export CHECKPOINT_DISABLE=1; ${2:+echo $2 >program;}
    ps -o stat= -p \$(cat pid 2>/dev/null) 2>/dev/null | grep -qv Z && exit
    setsid \$(cat program 2>/dev/null || echo nomad) agent -config=config </dev/null >>agent.log 2>&1 &
    echo \$! >pid"
}

signal_agent() { ssh -n "$1" "kill -$2 \$(cat $REPRO/pid)"; }

stop_agent() {  # MACHINE SIGNAL
  signal_agent "$1" "$2"; signal_agent "$1" CONT 2>/dev/null
  while ssh -n "$1" "ps -o stat= -p \$(cat $REPRO/pid)" | grep -qv Z; do sleep 0.2; done
}

power_off() {  # In place of a power cut, the agent, its executors and its tasks die together.
  ssh -n "$1" "pkill -STOP nomad; pkill -KILL -f '^/bin/sh -c .* alloc='; pkill -KILL nomad; : >$REPRO/pid"
}

reach_leader() {  # Choose a server that is in touch with the leader.
  while :; do
    for server in $SERVERS; do
      export NOMAD_ADDR=http://$server:4646
      timeout 3 nomad operator raft list-peers >/dev/null 2>&1 && return
    done
    sleep 0.2
  done
}

node_id() {
  nomad node status -t '{{range .}}{{println .CreateIndex .Name .ID}}{{end}}' |
    sort -n | grep -F " $1 " | tail -1 | cut -d' ' -f3
}

deployment_id() { nomad job deployments -latest -t '{{.ID}}' "$1"; }

list_allocs() {  # Oldest first. A launch or dispatch counts as its parent job.
  nomad alloc status -t '{{range .}}{{.CreateIndex}} job={{.JobID}} group={{.TaskGroup}} alloc={{.ID}} name={{.Name}} node={{.NodeName}} status={{.ClientStatus}} desired={{.DesiredStatus}} version={{.JobVersion}}{{println}}{{end}}' |
    sort -n | sed -E 's#/(periodic|dispatch)-[^ ]*##'
}

list_nodes() {
  nomad node status -t '{{range .}} node={{.Name}} status={{.Status}} draining={{.Drain}} datacenter={{.Datacenter}}{{println}}{{end}}' |
    sort
}

list_deployments() {
  nomad deployment list -t '{{range .}} job={{.JobID}} status={{.Status}} version={{.JobVersion}}{{println}}{{end}}'
}

list_servers() {
  nomad operator raft list-peers | sort |
    awk '$1 != "Node" { sub(/[.].*/, "", $1); print " node=" $1, "leader=" ($4 == "leader" ? "true" : "false") }'
}

list_processes() {  # The tasks that really run, oldest first.
  for client in $CLIENTS; do ssh -n "$client" ps -ww -e -o etimes=,args=; done |
    sed -n 's|^ *\([0-9]*\) /bin/sh -c .* \(job=.*\)|\1s \2|p' | sort -rn
}

matching() {  # LIST KEY=VALUE...
  lines=$($1 2>/dev/null | sed 's/$/ /'); shift
  for pair; do lines=$(echo "$lines" | grep -F " $pair "); done
  echo "$lines" | grep =
}

await() {  # -ge|-le COUNT LIST KEY=VALUE...
  test=$1 count=$2 limit=$(($(date +%s) + 300)); shift 2
  until [ "$(matching "$@" | wc -l)" "$test" "$count" ]; do
    [ "$(date +%s)" -lt $limit ] || { echo "This run took another course: $*"; return 1; }
    sleep 0.2
  done
}

oldest() {  # KEY LIST KEY=VALUE...
  key=$1; shift
  matching "$@" | sed -n "1s/.* $key=\([^ ]*\) .*/\1/p"
}

newest() {  # KEY LIST KEY=VALUE...
  key=$1; shift
  matching "$@" | sed -n "\$s/.* $key=\([^ ]*\) .*/\1/p"
}
