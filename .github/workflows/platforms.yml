# The real machines that Wine, QEMU and EXECUTIONER_PORTABLE stand in for in .ci/run.
name: platforms
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest, ubuntu-24.04-arm]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      CI: "" # Tests whose tools these machines lack are skipped.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        id: python
        with:
          python-version: "3.12"
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
          cache: maven
      - run: python -m pip install --editable '.[test]'
      - name: Java tests
        run: mvn -B -f java-client/pom.xml test -Dtest='!SandboxTest' -Dsurefire.failIfNoSpecifiedTests=false
        env:
          EXECUTIONER_PYTHON: ${{ steps.python.outputs.python-path }}
      - name: Python tests
        if: ${{ !cancelled() }}
        run: python -m pytest -n2 tests/unit tests/integration
