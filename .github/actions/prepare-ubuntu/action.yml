name: Prepare Ubuntu
description: Gives the runner what the tests of the sandbox and of charts need.
runs:
  using: composite
  steps:
    - name: Allow user namespaces, which Ubuntu forbids since 24.04
      shell: bash
      run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
    - name: Install a font that has Japanese
      shell: bash
      run: sudo apt-get update -qq && sudo apt-get install -qq fontconfig fonts-vlgothic
