# shellcheck shell=bash
# `./dev test --asan` and `--tsan`: the tests again, on a build of their own.

# The other suites load Kiln's libraries into programs that have no sanitizer's runtime, or, for
# TSan, add no threads to these.
declare -A sanitized_suites=(
  [asan]="core compiler linker cache fuzz http api resolve replay schedule toolkits worker daemon
    fleet faults private session headers transport gpu"
  [tsan]="cache http api resolve replay schedule daemon fleet faults"
)

# test_with_sanitizer asan|tsan [CTEST ARG...], once the plain kiln-worker is built.
# KILN_SUITES="api fleet" builds only those.
test_with_sanitizer() {
  local directory=$PWD/build-$1 status=0 suites
  read -ra suites <<<"${KILN_SUITES:-${sanitized_suites[$1]//$'\n'/}}"
  local findings=$directory/findings
  [[ -f $directory/build.ninja ]] || cmake --preset dev -B "$directory" -DKILN_SANITIZER="$1" \
    -DKILN_STATIC_RUNTIME=OFF -DKILN_PLAIN_WORKER="$PWD/build/bin/kiln-worker"
  CCACHE_BASEDIR=$PWD cmake --build "$directory" --target "${suites[@]/#/test-}"

  # Reports go to files, because a test need not notice how a service that it started ends.
  rm -rf "$findings"
  mkdir "$findings"
  export KILN_TEST_SANITIZER=$1
  export ASAN_OPTIONS=log_path=$findings/report:handle_sigill=1:handle_abort=1
  export TSAN_OPTIONS=log_path=$findings/report:ignore_noninstrumented_modules=1
  # Suites that are not built here show up as NAME_NOT_BUILT, and other toolkits test no more of Kiln.
  local left_out='_NOT_BUILT| on cuda-|^The (tutorial|manual)'
  [[ " ${suites[*]} " == *" api "* ]] || left_out+='|its OpenAPI file' # A script of that suite.
  ctest --test-dir "$directory" --output-on-failure --no-tests=error --timeout 900 \
    --parallel "$(nproc)" --exclude-regex "$left_out" "${@:2}" || status=$?
  if [[ -n $(ls -A "$findings") ]]; then
    head -n 60 "$findings"/* >&2
    echo "The sanitizer's reports are in $findings" >&2
    return 1
  fi
  return "$status"
}
