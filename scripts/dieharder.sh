#!/usr/bin/env bash
# Runs a set of dieharder's tests over each engine's stream and over interleaved keys, and prints
# the table of docs/quality.md. A weak result is run again with more samples until it is decided.
set -euo pipefail
source "$(dirname "$0")/env.sh"

tests=(0 1 2 3 4 8 9 10 11 12 15 100 101 102 205 206)
raw_stream=${RAW_STREAM:-$CARGO_TARGET_DIR/release/examples/raw_stream}
[[ -n ${RAW_STREAM:-} ]] || cargo build --release "${build[@]}" --example raw_stream

# Usage: battery ENGINE MODE SEED DIEHARDER_ARGUMENT...
battery() {
  "$raw_stream" --engine "$1" --mode "$2" --seed "$3" | dieharder -g 200 "${@:4}" | grep -E 'PASSED|WEAK|FAILED'
}

row() {
  local results="" notes="" test result rerun
  for test in "${tests[@]}"; do
    result=$(battery "$1" "$2" "$test" -d "$test")
    results+=$result$'\n'
    if grep -q FAILED <<<"$result"; then
      notes+=" $test failed."
    elif grep -q WEAK <<<"$result"; then
      rerun=$(battery "$1" "$2" "$test" -d "$test" -Y 1 -k 2)
      notes+=" $test $(grep -q FAILED <<<"$rerun" && echo failed || echo passed) on the rerun."
    fi
  done
  echo "| $1 | $2 | $(grep -c PASSED <<<"$results") | $(grep -c WEAK <<<"$results") | $(grep -c FAILED <<<"$results") |$notes |"
}

for engine in philox pcg32 xorwow mrg32k3a; do
  row "$engine" single
done
for engine in philox pcg32; do
  for mode in seeds split fold-in; do
    row "$engine" "$mode"
  done
done
