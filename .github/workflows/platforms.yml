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
        # Each of these images has Maven, OpenSSL and bash.
        system: [windows-2025, macos-15, ubuntu-24.04-arm]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false # Some tests compare files byte for byte.
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version: "3.12"
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
          cache: maven
      - if: runner.os == 'Linux'
        uses: ./.github/actions/prepare-ubuntu
      - run: python -m pip install --editable '.[test]'
      # Without CI, the tests that need grpcurl are skipped. Only a command can unset what the runner sets.
      - name: Java tests
        run: env -u CI mvn -B -f java-client/pom.xml test
        env:
          EXECUTIONER_PYTHON: ${{ steps.python.outputs.python-path }}
      - name: Python tests
        if: ${{ !cancelled() }}
        run: env -u CI python -m pytest -n2 --dist loadfile tests/unit tests/integration
