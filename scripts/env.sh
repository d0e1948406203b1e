# Sourced by the other scripts. They share one feature set and one build folder, since each other
# choice would compile Burn again.
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/burn-rng/target}"

# The suite's devices. Flex alone needs nothing but Rust, so it is built without the others.
export BURN_RNG_DEVICES="${BURN_RNG_DEVICES:-flex}"
build=(--locked --features autodiff,dataset,remote)
if [[ $(tr -d ' ' <<<"$BURN_RNG_DEVICES") != [Ff][Ll][Ee][Xx] ]]; then
  build+=(--features cpu,wgpu,cuda,fusion,autotune)
fi
# Only when asked for, since it makes the `wgpu` device compile to SPIR-V too.
if [[ $BURN_RNG_DEVICES == *[Vv][Uu][Ll][Kk][Aa][Nn]* ]]; then
  build+=(--features vulkan)
fi
# Unoptimised, this dependency of Flex's does not assemble for Linux on ARM.
for_arm=(--config profile.dev.package.gemm-f16.opt-level=3)
if [[ $(uname -m) == aarch64 ]]; then
  build+=("${for_arm[@]}")
fi

# CubeCL looks for LLVM under the data folder. install_debian.sh may have left a stand-in in this one.
llvm_stand_in="$CARGO_TARGET_DIR/llvm-stand-in"
if [[ -d $llvm_stand_in ]]; then
  export XDG_DATA_HOME="$llvm_stand_in"
fi
# Mesa complains at every start without one.
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-${TMPDIR:-/tmp}}"
