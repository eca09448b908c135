#!/usr/bin/env bash
# For a machine with a GPU: the CUDA tests, the benchmark at the paper's size, and with DATA larger bundled models in OUT.
#   benchmarks/gpu.sh [DATA OUT [MINUTES_A_MODEL]]
set -euo pipefail
data=${1:-} out=${2:-models} minutes=${3:-2}
cd "$(dirname "$0")/.."

python -m pytest -m cuda
python -m benchmarks.paper_size
[ -n "$data" ] || exit 0
# Each size is the largest whose file stays near 4 MB.
python -m recipes.bundled shakespeare "$data" --out "$out" --minutes "$minutes" --width 160 --depth 11
python -m recipes.bundled mnist "$data" --out "$out" --minutes "$minutes" --width 40 --depth 2
python -m recipes.bundled fashion "$data" --out "$out" --minutes "$minutes" --width 40 --depth 2
