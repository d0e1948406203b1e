#!/usr/bin/env bash
# Checks that a Flex-only build has no GPU runtime and no LLVM, and that each backend feature
# compiles alone, with and without fusion.
# Usage: check_features.sh [--tree-only | FEATURE...]
set -euo pipefail
source "$(dirname "$0")/env.sh"

tree=$(cargo tree --locked --package burn-rng --edges normal,build --prefix none)
if grep -E '^(wgpu|cudarc|cubecl-(wgpu|cuda|hip|cpu|metal)|[a-z-]*llvm[a-z-]*) ' <<<"$tree"; then
  echo "error: a Flex-only build depends on the crates above" >&2
  exit 1
fi
[[ ${1:-} != --tree-only ]] || exit 0

(($#)) || set -- flex cpu cuda rocm wgpu vulkan metal webgpu remote
for backend; do
  for features in "$backend" "$backend,fusion"; do
    echo "Checking --features $features"
    cargo clippy --locked --quiet --package burn-rng --no-default-features --features "$features" -- -D warnings
  done
done
