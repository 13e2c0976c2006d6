#!/usr/bin/env bash
set -euo pipefail
dir=$(mktemp -d)

exec 3< <(exec ottla serve --test-controls --data-dir "$dir" --topic orders \
  --listen 127.0.0.1:0 --override ottla.http.listener=127.0.0.1:0)
broker=$!
trap 'kill $broker && wait $broker; rm -r "$dir"' EXIT
while read -r line <&3; [[ ${line:?Ottla did not start} != Console:* ]]; do
  [[ $line != *bootstrap.servers=* ]] || kafka=--bootstrap-server=${line#*=}
done
export OTTLA_URL=${line#Console: }

rule=$(ottla fault fail Produce NOT_ENOUGH_REPLICAS --topic orders --count 2)
echo paid | ottla console-producer "$kafka" --topic orders --sync
test "$(ottla fault fired "$rule")" = 2

ottla fault cut-power 1
ottla fault start 1
test "$(ottla console-consumer "$kafka" --topic orders --group billing --from-beginning --max-messages 1)" = paid
ottla fault wait no-lag billing --timeout 10s
