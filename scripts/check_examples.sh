#!/usr/bin/env bash
# Runs the examples as a user would, and checks what they promise.
set -euo pipefail
export BURN_RNG_DEVICES=flex,cpu
source "$(dirname "$0")/env.sh"
cargo build "${build[@]}" --examples
PATH=$CARGO_TARGET_DIR/debug/examples:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
set -x

quickstart
self_check --device cpu
self_check --device wgpu | grep '^| normal/f32 | ok | ok |'
monte_carlo_kernel --device cpu
own_distribution | grep 'mean 0.53.*0.533 exactly'

sample normal mean=0 std=1 --shape 4,1024 --seed 7 --out flex.npy
sample Normal ' MEAN = 0' std=1 --shape '4, 1024' --seed 7 --device CPU --out cpu.npy
cmp flex.npy cpu.npy
grep -aq "'<f4'.*(4, 1024" flex.npy
sample dirichlet alpha=3,1e-36,1 --shape 4,3 --out shares.npy

# Usage: refused CAUSE ARGUMENT...
refused() {
  if sample "${@:2}" --shape 4 --out refused.npy 2>error; then false; fi
  grep -q -- "$1" error
  [[ ! -e refused.npy ]]
}
refused '`std`' normal mean=0 std=-1
refused '`hurst` is missing' fgn
refused '`alpha`' dirichlet alpha=3,-1,1,1
refused '`weights` are all 0' categorical weights=0,0
refused 'exactly one' categorical weights=1 logits=1
refused '`top_p`' categorical logits=1,2 top_p=1.5
refused '`mode`' triangular low=0 mode=2 high=1
refused 'has none' sobol --log-prob none.npy
refused 'no `permutation`' permutation --engine torch-cuda

# Usage: ends_with TYPE VALUE ARGUMENT...
ends_with() {
  sample "${@:3}" --seed 42 --out torch.npy
  [[ $(tail -c 4 torch.npy | od -An -t "$1") == *" $2"* ]]
}
ends_with d4 2 categorical logits=0,1,1.1 top_k=2 top_p=0.5 min_p=0.1 --shape 1 --dtype i32
ends_with d4 1 categorical weights=1,3e38 --shape 1 --dtype i32
ends_with d4 7 multinomial n=7 weights=0,1 --shape 2 --dtype i32
ends_with f4 0.25 sobol scramble=False --shape 1,2 --offset 2
ends_with f4 -0.31863 sobol_normal scramble=false --shape 3,2
ends_with f4 0.915 uniform low=0 high=1 --shape 2 --engine Torch-CPU
ends_with f4 -0.172 normal mean=0 std=1 --shape 3 --engine torch-cuda
sample uniform low=0 high=4 --shape 2,3 --out flat.npy --log-prob density.npy
[[ $(tail -c 4 density.npy | od -An -t f4) == *' -1.38629'* ]]
grep -aq "(2, 3" density.npy

for mode in single seeds split fold-in; do
  bytes=$(raw_stream --mode "$mode" 2>error | head -c 3000000 | wc -c)
  [[ $bytes == 3000000 && ! -s error ]]
done

straight=$(hurst_estimator --epochs 4 --dir straight | tail -n 1)
hurst_estimator --epochs 2 --dir resumed
resumed=$(hurst_estimator --epochs 4 --dir resumed | tail -n 1)
[[ $resumed == "$straight" && $straight == 'epoch 4 rmse 0.0'[0-5]* ]]

# Without `eta` it is Black and Scholes's 0.0797. With it, the published smile has 0.198 at the money.
rough_bergomi --eta 0 --xi 0.04 --steps 8 --paths 400000 | tail -n 1 | grep -E '^price 0\.0(79|80[0-2]).* stderr 0\.0002'
rough_bergomi --rho -0.9 --steps 128 --paths 100000 | tail -n 1 | grep -E '^price 0\.0(7[89]|80)'
grep -q 'implied volatility' rough-bergomi.svg

# An untrained policy costs about 70.
policy_gradient | tail -n 1 | grep -E '^cost 0\.'
speculative_decoding | tail -n 1 | grep -E '^distance 0\.0[01]'
fit_hurst | tail -n 1 | grep -E '^hurst 0\.(09|10)'

# A model that has learnt nothing has a loss of 1.
[[ $(switch_over | grep -c 'loss 0\.[0-5]') == 2 ]]
