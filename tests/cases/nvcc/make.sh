#!/usr/bin/env bash
# Remakes one folder of samples: make.sh NVCC FOLDER
# cuda-12.1 is for the linkers that are too old for cuda-12, which nvcc 12.9 made.
# They are checked in so that the tests need no nvcc.
set -euo pipefail
nvcc=$(realpath "$1")
cd "$(dirname "$0")"
out=$2
mkdir -p "$out"

"$nvcc" -arch=sm_90 -dc ../link/lib.cu -o "$out/twice.o"
"$nvcc" -gencode arch=compute_80,code=lto_80 -dc ../link/lib.cu -o "$out/twice_lto.o"
"$nvcc" -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -rdc=true \
  -fatbin ../link/lib.cu -o "$out/twice.fatbin"
for form in cubin ptx; do
  "$nvcc" -arch=sm_90 -rdc=true "-$form" ../link/lib.cu -o "$out/twice.$form"
done
# An old nvcc has no -ltoir.
kept=$(mktemp -d)
"$nvcc" -arch=sm_90 -dlto -dc --keep --keep-dir "$kept" ../link/lib.cu -o "$kept/lib.o"
mv "$kept/lib.ltoir" "$out/twice.ltoir"
rm -r "$kept"
"$nvcc" -arch=sm_90 -c ../names.cu -o "$out/finished.o"
"$nvcc" -arch=sm_90 -fatbin -Xfatbin=-compress-all ../names.cu -o "$out/finished.fatbin"
"$nvcc" -arch=sm_90 -dc ../link/main.cu -o "$out/kernel.o"
rm -f "$out/libboth.a"
ar rcD "$out/libboth.a" "$out/kernel.o" "$out/twice.o"
rm "$out/kernel.o"
