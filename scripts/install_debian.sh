#!/usr/bin/env bash
# Installs, with apt-get, what the wgpu and CPU runtime tests need and a Debian or Ubuntu machine lacks:
# software Vulkan, and LLVM where CubeCL cannot download its own.
set -euo pipefail
source "$(dirname "$0")/env.sh"

install() {
  local missing=() package root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

install mesa-vulkan-drivers libvulkan1 curl

# CubeCL's build script takes this folder as it is once the marker is in it.
llvm="$llvm_stand_in/tracel/tracel-llvm-23.1.0-4"
marker="$llvm/.tracel-llvm-installed"
release=https://github.com/tracel-ai/tracel-llvm/releases/tag/v23.1.0-4
if [[ ! -e $marker ]] && curl --fail --silent --head --max-time 15 --output /dev/null "$release"; then
  exit 0
fi

echo "CubeCL's LLVM download cannot be reached, so $llvm will point at Debian's LLVM 22"
install llvm-22-dev liblld-22-dev libxml2-dev libzstd-dev zlib1g-dev
mkdir -p "$llvm/bin"
cat >"$llvm/bin/llvm-config" <<'SCRIPT'
#!/bin/sh
# Leaves out Polly and Z3, which CubeCL does not use and its build script cannot link from Debian.
llvm-config-22 "$@" | sed -E 's/(-lPolly[A-Z]*|[^ ]*libz3\.so) *//g'
SCRIPT
chmod +x "$llvm/bin/llvm-config"
# A newer marker would make Cargo build CubeCL again.
[[ -e $marker ]] || touch "$marker"
