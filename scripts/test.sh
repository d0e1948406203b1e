#!/usr/bin/env bash
# Runs the suite and the doc tests on Flex, or on the devices that BURN_RNG_DEVICES lists. It installs
# nothing. Arguments go to `cargo test`.
set -euo pipefail
source "$(dirname "$0")/env.sh"

cargo test "${build[@]}" "$@"
