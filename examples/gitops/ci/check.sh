#!/usr/bin/env bash
# Checks a pull request, and keeps one comment on it that says what merging it would do to the cluster.
#
#   CI_KUBECONFIG       the text of the CI account's kubeconfig
#   FROM_FORK           "true" for a pull request that gets no secrets; it has only the offline checks
#   GITHUB_REPOSITORY   OWNER/NAME
#   PULL_REQUEST        its number
#   GH_TOKEN            for gh
set -euo pipefail
cd "$(dirname "$0")/.."

# Every workflow comments as the same user, so the marker tells this comment from theirs.
author='github-actions[bot]'
marker='<!-- fnsmith diff -->'

# Each check runs even if an earlier one has failed, or the comment would go on showing an older commit.
failed=()
fnsmith plugin test --plugins plugins || failed+=("fnsmith plugin test")
fnsmith render functions stand-ins --plugins plugins --strict >/dev/null || failed+=("fnsmith render")

compare_with_cluster() {
  local code=0
  KUBECONFIG=$scratch/kubeconfig \
    fnsmith diff functions stand-ins --plugins plugins --prune -o markdown >diff.md || code=$?
  # 1 only says that there are changes.
  ((code <= 1)) || failed+=("fnsmith diff")
  cat diff.md
}

write_comment() {
  echo "$marker"
  for check in "${failed[@]}"; do
    printf '**%s failed.** See the log of the job.\n\n' "$check"
  done
  cat diff.md
}

post_comment() {
  local issues=repos/$GITHUB_REPOSITORY/issues ids
  ids=$(gh api "$issues/$PULL_REQUEST/comments" --paginate \
    --jq ".[] | select(.user.login == \"$author\" and (.body | startswith(\"$marker\"))) | .id")
  if [ -z "$ids" ]; then
    gh api "$issues/$PULL_REQUEST/comments" --method POST --field "body=@$1" --silent
  else
    gh api "$issues/comments/${ids%%$'\n'*}" --method PATCH --field "body=@$1" --silent
  fi
}

if [ "${FROM_FORK:-}" = true ]; then
  echo "This pull request is from a fork, so it is not compared with the cluster."
else
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  printf '%s\n' "${CI_KUBECONFIG:?set this secret to the kubeconfig of the CI account}" >"$scratch/kubeconfig"
  compare_with_cluster
  write_comment >"$scratch/comment.md"
  post_comment "$scratch/comment.md"
fi

for check in "${failed[@]}"; do
  echo "$check failed" >&2
done
((${#failed[@]} == 0))
