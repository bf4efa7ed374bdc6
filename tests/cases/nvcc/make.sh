#!/usr/bin/env bash
# Remakes the samples of one major version with its nvcc: make.sh NVCC
# They are checked in so that the tests need no nvcc.
set -euo pipefail
nvcc=$(realpath "$1")
cd "$(dirname "$0")"
out=cuda-$("$nvcc" --version | sed -n 's/.*release \([0-9]*\).*/\1/p')
mkdir -p "$out"

"$nvcc" -arch=sm_90 -dc ../link/lib.cu -o "$out/twice.o"
"$nvcc" -gencode arch=compute_80,code=lto_80 -dc ../link/lib.cu -o "$out/twice_lto.o"
"$nvcc" -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -rdc=true \
  -fatbin ../link/lib.cu -o "$out/twice.fatbin"
for form in cubin ptx; do
  "$nvcc" -arch=sm_90 -rdc=true "-$form" ../link/lib.cu -o "$out/twice.$form"
done
"$nvcc" -arch=sm_90 -dlto -rdc=true -ltoir ../link/lib.cu -o "$out/twice.ltoir"
"$nvcc" -arch=sm_90 -c ../names.cu -o "$out/finished.o"
"$nvcc" -arch=sm_90 -fatbin -Xfatbin=-compress-all ../names.cu -o "$out/finished.fatbin"
"$nvcc" -arch=sm_90 -dc ../link/main.cu -o "$out/kernel.o"
rm -f "$out/libboth.a"
ar rcD "$out/libboth.a" "$out/kernel.o" "$out/twice.o"
rm "$out/kernel.o"
