# Runs the tests that use Pants on the oldest and the newest supported version, as users start it.
name: Pants versions

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        pants: ["2.17.1", "2.33.0"]
    env:
      PANTS_VERSION: ${{ matrix.pants }}
      PANTS_ANONYMOUS_TELEMETRY_ENABLED: "false"
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          # ./pants builds its pex tool with 3.9. The last is the default.
          python-version: |
            3.9
            3.11
      - uses: actions/setup-node@v6
        with:
          node-version: "24"
      - name: Install the standard launcher
        shell: bash
        run: |
          curl --proto '=https' --tlsv1.2 -fsSL https://static.pantsbuild.org/setup/get-pants.sh | bash
          echo "PANTS_BIN=$HOME/.local/bin/pants" >> "$GITHUB_ENV"
      - name: Test
        # tests/remote needs an executor that .ci/run sets up.
        run: scripts/test --numprocesses 2 --dist loadgroup -m pants --ignore tests/remote
      - name: Check, test and package the examples
        run: ./pants check test package "::"

  types:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      - uses: actions/checkout@v6
        with:
          repository: pantsbuild/pants
          ref: release_2.33.0
          sparse-checkout: src/python/pants
          path: .tools/current-pants
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v6
        with:
          node-version: "24"
      - run: scripts/setup
      - name: Check the backend against the newest Pants
        env:
          MYPYPATH: .tools/current-pants/src/python
        run: .venv/bin/mypy --config-file scripts/mypy-current-pants.toml
