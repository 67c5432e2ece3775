name: Pull request

# Never pull_request_target: the job runs the pull request's own code, which would get the cluster's account.
on: pull_request

permissions:
  contents: read
  pull-requests: write

# Two runs at once could each make a comment, or leave that of the older commit.
concurrency:
  group: fnsmith-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  check:
    # The runner must be able to reach the cluster's API server.
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install fnsmith
        env:
          # Your own build, of the same release as the operator.
          URL: https://downloads.example.com/fnsmith
          SHA256: replace-with-the-checksum-of-that-file
        run: |
          curl --fail --silent --show-error --location --create-dirs --output "$RUNNER_TEMP/bin/fnsmith" "$URL"
          echo "$SHA256  $RUNNER_TEMP/bin/fnsmith" | sha256sum --check
          chmod +x "$RUNNER_TEMP/bin/fnsmith"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - name: Test the plugins and post the diff
        env:
          CI_KUBECONFIG: ${{ secrets.CI_KUBECONFIG }}
          FROM_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
          GH_TOKEN: ${{ github.token }}
        run: ci/check.sh
