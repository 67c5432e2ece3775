#!/usr/bin/env bash
# Writes the credentials of a throwaway API server whose certificates will be in DIR/certs.
#
#   admin-credentials.sh DIR HOST:PORT
#
# The server needs DIR/accounts.key and DIR/tokens.csv. DIR/kubeconfig has the context `local`, for its admin.
set -euo pipefail
dir=$1 server=$2

token=$(openssl rand -hex 16)
openssl genrsa -out "$dir/accounts.key" 2048 2>/dev/null
echo "$token,admin,admin,system:masters" >"$dir/tokens.csv"
cat >"$dir/kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: local
clusters: [{name: local, cluster: {server: "https://$server", certificate-authority: "$dir/certs/apiserver.crt"}}]
contexts: [{name: local, context: {cluster: local, user: admin}}]
users: [{name: admin, user: {token: "$token"}}]
END
