#!/usr/bin/env bash
# `./dev check-install [CHECK...]`: gets Kiln in each way that docs/install.md describes, outside the
# checkout and with the system's compiler.
# `git`, `fetch`, `plain` and `rattler` build the last commit, and take minutes.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
dependencies=$(realpath "$checkout/.env/build")
version=$("$checkout/build/bin/kiln" --version)
package=${version// /-}-linux-$(uname -m)

unset "${!KILN_@}" "${!KILND_@}"
scratch=$(mktemp -d)
chmod 755 "$scratch"
export KILN_HOME=$scratch/home CMAKE_GENERATOR=Ninja CXX=${CXX:-g++}
stop_service() { KILN_HOME=$1 "$checkout/build/bin/kiln" stop 2>/dev/null; }
trap 'stop_service "$KILN_HOME"; rm -rf "$scratch"' EXIT

fail() {
  echo "check-install: $*" >&2
  exit 1
}

quietly() { "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2 && fail "failed: $*"; }; }

# build_consumer [CMAKE OPTION...]: in the current directory.
build_consumer() {
  cp -r "$checkout/tests/install/consumer" .
  quietly cmake -S consumer -B consumer/build "$@"
  quietly cmake --build consumer/build --parallel "$(nproc)"
  consumer/build/consumer
}

# The archive works where it is unpacked, for any user, with the toolkit that it finds there.
check_archive() {
  tar -xzf "$checkout/dist/$package.tar.gz"
  local prefix="$PWD/moved here" as_user=()
  mv "$package" "$prefix"
  if find "$prefix" -name 'libcuda*' -o -name 'libnv*' -size +20M | grep .; then
    fail "the archive has CUDA in it"
  fi
  find "$prefix/bin" "$prefix/lib" -type f \( -executable -o -name '*.so*' \) -exec ldd {} + >needed
  if grep -F -e "not found" -e "$dependencies" -e "$checkout" needed; then
    fail "the archive needs those libraries from outside"
  fi

  export CUDA_HOME=$dependencies
  build_consumer -DCMAKE_PREFIX_PATH="$prefix"
  local flags
  eval "flags=($(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs kiln))"
  quietly "$CXX" -std=c++17 -fno-exceptions "$checkout/tests/client/include/strict_user.cc" "${flags[@]}"
  ./a.out
  ((EUID != 0)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
  "${as_user[@]}" env -i CUDA_HOME="$CUDA_HOME" "$prefix/bin/kiln-demo"
}

# serves_python PYTHON...: after activate(), Kiln serves the NVRTC and nvJitLink below $nvidia.
serves_python() {
  quietly "$@" "$checkout/tests/client/dropin/plain_calls.py" '
import kiln_jit
assert kiln_jit.activate()
made = build(CDLL(args[0]), kernel(), "-arch=sm_90", "-dlto")
assert link(CDLL(args[1]), LTOIR, made.ltoir, "-lto") == 0
assert kiln_jit.stats()[:4] == (0, 2, 0, 0), kiln_jit.stats()' \
    "$(find "$nvidia" -name 'libnvrtc.so.1?' -print -quit)" \
    "$(find "$nvidia" -name 'libnvJitLink.so.1?' -print -quit)"
}

# works_after_pip REQUIREMENT: in a new virtual environment, which is not activated.
works_after_pip() {
  local venv="$PWD/my venv" nvidia
  python3 -m venv "$venv"
  quietly "$venv/bin/pip" install "$1"
  nvidia=$(echo "$venv"/lib/python3*/site-packages/nvidia)
  local kiln=(env -i KILN_HOME="$KILN_HOME" "$venv/bin/kiln")

  echo '#include <cuda/std/array>
#include <cuda_fp16.h>
__device__ int twice(int);
extern "C" __global__ void k(int* p) { *p = twice(*p); }' >caller.cu
  echo '__device__ int twice(int x) { return 2 * x; }' >callee.cu
  quietly "${kiln[@]}" compile -arch=sm_90 -dlto caller.cu -o caller.ltoir
  quietly "${kiln[@]}" compile -arch=sm_90 -dlto callee.cu -o callee.ltoir
  quietly "${kiln[@]}" link caller.ltoir callee.ltoir -o linked.cubin
  "${kiln[@]}" inspect linked.cubin | grep -w k || fail "the linked cubin lacks its kernel"
  "${kiln[@]}" doctor >report || true
  grep -F "$venv" report | grep ^toolkit || fail "the toolkit is not that of the extra: $(<report)"
  serves_python "$venv/bin/python"
  mkdir real && ln -s /bin/echo real/nvcc
  PATH=$venv/lib/kiln/bin:$PWD/real:$PATH nvcc -V | grep -x -e -V ||
    fail "lib/kiln/bin/nvcc does not lead to the next nvcc on PATH"

  "${kiln[@]}" stop
  quietly "$venv/bin/pip" uninstall --yes kiln-jit
  if find "$venv" -type f -ipath "$venv/*kiln*" | grep .; then fail "pip leaves those behind"; fi
}

check_wheel() { works_after_pip "$(echo "$checkout"/dist/kiln_jit-*.whl)[cu12]"; }
check_git() { works_after_pip "kiln-jit[cu13] @ git+file://localhost$checkout"; }

# The programs and the preloaded libraries run on the oldest glibc, which is that of the sysroot.
check_glibc() {
  local old=$dependencies/x86_64-conda-linux-gnu/sysroot/lib64 nvidia=$dependencies program
  local tools=$checkout/.env/package/bin
  tar -xzf "$checkout/dist/$package.tar.gz" --strip-components 1
  for program in bin/*; do
    "$tools/patchelf" --set-interpreter "$old/ld-2.28.so" "$program"
    "$tools/patchelf" --force-rpath --add-rpath "$old" "$program"
  done
  ln -s "$checkout/client/python" lib/python
  CUDA_HOME=$dependencies bin/kiln-demo
  PYTHONPATH=$PWD/lib/python serves_python "$old/ld-2.28.so" --library-path "$old" "$tools/python"
}

# The client alone builds as a part of another project, and uses the service on PATH.
check_fetch() {
  local boost=("$dependencies"/lib/cmake/Boost-*)
  PATH=$PATH:$checkout/build/bin build_consumer \
    -DKILN_URL="file://$checkout" -DKILN_COMMIT="$(git -C "$checkout" rev-parse HEAD)" \
    -DBoost_DIR="${boost[0]}" -Dfmt_DIR="$dependencies/lib/cmake/fmt" -DCUDAToolkit_ROOT="$dependencies" \
    -DCMAKE_DISABLE_FIND_PACKAGE_RocksDB=ON
  ninja -C consumer/build -t deps >headers
  grep -q boost/ headers || fail "Ninja lists no headers"
  if grep -m 1 -E '/(rocksdb|spdlog|CLI)/|/(zstd|seccomp)\.h' headers; then
    fail "the client's build reads a header that only the service should need"
  fi
}

# Everything builds and installs without ./dev and its preset, given the libraries and a compiler
# that is as new as theirs.
check_plain() {
  git clone --quiet "$checkout" source
  quietly cmake -S source -B build -DCMAKE_PREFIX_PATH="$dependencies" -DKILN_BUILD_TESTS=OFF \
    -DCMAKE_C_COMPILER="$dependencies/bin/x86_64-conda-linux-gnu-gcc" \
    -DCMAKE_CXX_COMPILER="$dependencies/bin/x86_64-conda-linux-gnu-g++"
  quietly cmake --build build --parallel "$(nproc)"
  quietly cmake --install build --prefix installed
  rm -rf source build
  CUDA_HOME=$dependencies installed/bin/kiln compile -arch=sm_90 \
    "$checkout/tests/install/consumer/twice.cu"
}

# ./dev gets its environment on a machine that has no conda of any kind.
check_rattler() {
  local directory directories
  mkdir bin
  IFS=: read -ra directories <<<"$PATH"
  for directory in "${directories[@]}"; do
    cp --symbolic-link --no-clobber "$directory"/* bin 2>/dev/null || true
  done
  rm -f bin/{micromamba,mamba,conda}
  git clone --quiet "$checkout" source
  PATH=$PWD/bin quietly source/dev build kiln_core
  [[ -d source/.env/rattler ]] || fail "py-rattler was not used"
}

all=(archive wheel glibc git fetch plain rattler)
(($# > 0)) || set -- "${all[@]}"
for check; do
  declare -F "check_$check" >/dev/null || fail "'$check' is none of: ${all[*]}"
  echo "== $check"
  mkdir "$scratch/$check"
  (
    cd "$scratch/$check"
    "check_$check"
  )
  stop_service "$KILN_HOME"
done
echo "The install checks passed."
