#!/usr/bin/env bash
# Checks that a build has no dependency that it did not ask for. Then checks that the library compiles with each
# optional part left out, and with each backend feature alone, with and without fusion.
# Usage: check_features.sh [--tree-only | --parts-only | FEATURE...]
set -euo pipefail
source "$(dirname "$0")/env.sh"

# Usage: lacks CRATES CARGO_ARGUMENT...
lacks() {
  local tree
  tree=$(cargo tree --locked --edges normal,build --prefix none "${@:2}")
  if grep -E "^($1) " <<<"$tree"; then
    echo "error: \`${*:2}\` depends on the crates above" >&2
    exit 1
  fi
}
gpu='wgpu|cudarc|cubecl-(wgpu|cuda|hip|cpu|metal)|[a-z-]*llvm[a-z-]*'
lacks "$gpu" --package burn-rng
lacks "$gpu|burn-(train|optim|autodiff|dataset)|plotters|proptest|statrs|npyz|indicatif" --package quickstart
lacks 'burn-store|realfft|rustfft|transpose|sobol' --package burn-rng --no-default-features --features flex
lacks burn-cubecl-fusion --package burn-rng --features cpu,cuda,rocm,wgpu,remote,train,autotune
[[ ${1:-} != --tree-only ]] || exit 0

compiles() {
  echo "Checking --features $1"
  cargo clippy --locked --quiet --package burn-rng --no-default-features --features "$1" -- -D warnings
}
if [[ ${1:---parts-only} == --parts-only ]]; then
  for parts in sobol,torch nn,torch nn,processes; do
    compiles "flex,remote,$parts"
  done
  cargo clippy --locked --quiet --package quickstart -- -D warnings
  (($#)) && exit 0
  set -- flex cpu cuda rocm wgpu vulkan metal webgpu remote
fi
for backend; do
  compiles "$backend"
  compiles "$backend,fusion"
done
compiles wgpu,burn/fusion
