#!/bin/sh
# Rebuilds this board, and the picture in docs/images, from the runs in examples/runs.
# The picture needs chromium.
set -eu
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

ih-conflict leaderboard examples/runs/*/ --out examples/leaderboard
ih-conflict report examples/runs/SmolLM2-360M-Instruct --out "$scratch/report.html"
# Chromium does not start as root with its sandbox on.
[ "$(id -u)" -eq 0 ] && as_root=--no-sandbox
chromium ${as_root:-} --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --user-data-dir="$scratch/profile" \
    --hide-scrollbars --window-size=1060,1640 --force-device-scale-factor=1.5 --log-level=3 \
    --screenshot=docs/images/report.png "file://$scratch/report.html"
