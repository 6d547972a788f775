#!/usr/bin/env bash
# Installs the Node client, and runs its tests against a real server that asks for a token.
set -euo pipefail
cd "$(dirname "$0")"
genlore=${GENLORE:-../../.venv/bin/genlore}
folder=$(mktemp -d)
trap '[ -z "${server:-}" ] || { kill "$server"; wait "$server"; }; rm -r "$folder"' EXIT

npm install --silent --ignore-scripts --no-audit --no-fund
token=$("$genlore" token node --write node --tokens "$folder/tokens.toml" 2>/dev/null)
mkfifo "$folder/ready"
"$genlore" serve --listen 127.0.0.1:0 --kb "$folder/genlore.db" --tokens "$folder/tokens.toml" \
    --log-level error >"$folder/ready" &
server=$!
read -r _ _ address <"$folder/ready"
GENLORE_SERVER=$address GENLORE_TOKEN=$token node --test
