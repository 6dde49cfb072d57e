# Publishes a tag such as v0.3.0. docs/contributing.md lists the accounts and secrets that it needs.
name: publish

on:
  push:
    tags: ["v*"]

jobs:
  publish:
    runs-on: ubuntu-24.04
    environment: publish
    permissions:
      contents: read
      id-token: write
    env:
      MAVEN_GPG_PASSPHRASE: ${{ secrets.GPG_PASSPHRASE }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: | # The tests use both, and the last one builds.
            25
            17
          server-id: central
          server-username: CENTRAL_USERNAME
          server-password: CENTRAL_PASSWORD
          gpg-private-key: ${{ secrets.GPG_PRIVATE_KEY }}
          gpg-passphrase: MAVEN_GPG_PASSPHRASE
      - uses: ./.github/actions/prepare-ubuntu
      - name: Install grpcurl with the image's Miniconda
        run: |
          "$CONDA/bin/conda" create --yes --prefix "$RUNNER_TEMP/tools" --override-channels --channel conda-forge grpcurl
          sudo install "$RUNNER_TEMP/tools/bin/grpcurl" /usr/local/bin
      - run: make test
      - run: make dist URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Maven Central
        working-directory: build/dist/source/java-client
        run: mvn -B -P release,adapters,integrations,maven-plugin,gradle-plugin,signed,central -Dmaven.test.skip deploy
        env:
          CENTRAL_USERNAME: ${{ secrets.CENTRAL_USERNAME }}
          CENTRAL_PASSWORD: ${{ secrets.CENTRAL_PASSWORD }}
      - name: PyPI
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: build/dist/python
