#!/usr/bin/env bash
# Runs the suite and the doc tests on Flex, wgpu and CubeCL's CPU runtime, or on the devices that
# BURN_RNG_DEVICES lists. Arguments go to `cargo test`.
set -euo pipefail
source "$(dirname "$0")/env.sh"

if [[ -e /etc/debian_version ]]; then
  scripts/install_debian.sh
fi

export BURN_RNG_DEVICES="${BURN_RNG_DEVICES:-flex,wgpu,cpu}"
# Mesa complains at every start without one.
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-${TMPDIR:-/tmp}}"
cargo test "${build[@]}" "$@"
