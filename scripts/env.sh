# Sourced by the other scripts. They share one profile, one feature set and one build folder, since
# each other choice would compile Burn again.
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/burn-rng/target}"
build=(--release --locked --features cpu,wgpu,cuda,fusion,autodiff,dataset,remote)
