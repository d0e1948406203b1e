#!/usr/bin/env bash
# Uses burn-rng as someone else would: from new projects outside the checkout, with no lock file.
# The git dependency sees only what is committed.
set -euo pipefail
source "$(dirname "$0")/env.sh"
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Usage: project NAME SOURCE [MANIFEST_TAIL]
project() {
  mkdir -p "$work/$1/src"
  cd "$work/$1"
  cp "$checkout/scripts/downstream.rs" src/main.rs
  cat >Cargo.toml <<TOML
[package]
name = "$1"
edition = "2024"

[dependencies]
burn = { version = "0.22.1", default-features = false, features = ["std", "flex"] }
burn-rng = { $2 }

[features]
autodiff = ["burn-rng/autodiff"]
ndarray = ["burn/ndarray"]
wgpu = ["burn/wgpu"]

[profile.dev]
debug = false

${3:-}
TOML
}

# Prints the versions of Burn's and CubeCL's crates in a lock file.
versions() {
  awk -F'"' '/^name = "(burn|cubecl|cubek)/ && $2 !~ /^burn-rng/ { name = $2; getline; print name, $2 }' "$1"
}

cargo package --locked --allow-dirty --no-verify
version=$(cargo pkgid --package burn-rng | sed 's/.*[#@]//')
for crate in burn-rng burn-rng-kernels; do
  tar -xzf "$CARGO_TARGET_DIR/package/$crate-$version.crate" -C "$work"
done

echo "== From a git URL, into a project that has a lock file"
project from-git "git = \"file://$checkout\""
sed -i.full '/^burn-rng\|^autodiff/d' Cargo.toml
cargo generate-lockfile
mv Cargo.toml.full Cargo.toml
cargo run --quiet

echo "== The suite runs on the versions that this project got"
if versions Cargo.lock | grep --invert-match --line-regexp --fixed-strings --file <(versions "$checkout/Cargo.lock"); then
  echo "error: Cargo.lock lacks the versions above; run \`cargo update\` on them" >&2
  exit 1
fi

echo "== From the packaged crates"
project from-packages "path = \"../burn-rng-$version\"" "[patch.crates-io]
burn-rng-kernels = { path = \"../burn-rng-kernels-$version\" }"
cargo run --quiet

echo "== Burn's NdArray, wgpu and fusion, with none of our features"
cargo run --quiet --features ndarray,wgpu,burn/fusion,burn/autodiff -- refused

echo "== Burn's fusion, with our wgpu but not our fusion"
cargo run --quiet --features ndarray,wgpu,burn/fusion,burn/autodiff,burn-rng/wgpu,autodiff

# The lock file was written with these off, as it is for a user who starts on Flex.
cargo update llvm-sys --precise 231.0.0
for feature in burn-rng/cuda burn-rng/cpu; do
  echo "== With $feature"
  cargo check --quiet --features "$feature"
done
