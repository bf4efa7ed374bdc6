# shellcheck shell=bash
# `./dev fuzz [SECONDS [HARNESS...]]`: libFuzzer on Kiln's parsers, as many at once as there are cores.

build_fuzzer() {
  local prefix=$PWD/.env/build
  export PATH=$prefix/bin:$PATH
  [[ -f build-fuzz/build.ninja ]] || cmake -S tests/fuzz/libfuzzer -B build-fuzz -G Ninja \
    -DCMAKE_CXX_COMPILER="$PWD/.env/tools/bin/clang++-22" \
    -DCMAKE_CXX_FLAGS="--gcc-toolchain=$prefix" \
    -DCMAKE_SYSROOT="$prefix/x86_64-conda-linux-gnu/sysroot" \
    -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_LINKER_TYPE=MOLD
  cmake --build build-fuzz
}

# fuzz_one SECONDS HARNESS: runs one harness, and keeps its corpus for the next run.
fuzz_one() {
  local work=build-fuzz/$2
  mkdir -p "$work/corpus"
  if build-fuzz/kiln-fuzz "--harness=$2" "-max_total_time=$1" -timeout=20 -use_value_profile=1 \
    "-artifact_prefix=$work/" "$work/corpus" 2>"$work/log"; then
    echo "$2: $(tail -n 1 "$work/log")"
  else
    echo "$2 failed: see $work/log. Once it is mended, keep the input in tests/cases/findings/$2." >&2
    return 1
  fi
}

fuzz() {
  local seconds=${1:-600} harnesses=("${@:2}")
  build_fuzzer
  ((${#harnesses[@]} > 0)) || mapfile -t harnesses < <(build-fuzz/kiln-fuzz)
  export -f fuzz_one
  printf '%s\n' "${harnesses[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz_one "$@"' - "$seconds"
}
