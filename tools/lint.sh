# shellcheck shell=bash
# `./dev lint [FILE...]`: every linter over the given files, or over the whole project.

project_files() { git ls-files --cached --others --exclude-standard -- "$@" ':!tests/cases'; }

format() {
  project_files '*.[ch]pp' '*.c' '*.cc' | xargs -d '\n' .env/tools/bin/clang-format -i
  .env/tools/bin/ruff format --quiet
}

lint() {
  local tools=$PWD/.env/tools/bin files=("$@") file
  local cpp=() units=() shell=() python=() typed=()
  if ((${#files[@]} == 0)); then
    mapfile -t files < <(project_files)
  fi
  for file in "${files[@]}"; do
    [[ -f $file ]] || continue
    case $file in
      *.cpp) cpp+=("$file") units+=("$file") ;;
      *.hpp | *.c | *.cc) cpp+=("$file") ;;
      *.sh | dev | .ci/run) shell+=("$file") ;;
      tests/*.py) python+=("$file") ;;
      *.py) python+=("$file") typed+=("$file") ;;
    esac
  done

  ((${#cpp[@]} == 0)) || "$tools/clang-format" --dry-run --Werror "${cpp[@]}"
  ((${#shell[@]} == 0)) || "$tools/shellcheck" --external-sources "${shell[@]}"
  ((${#python[@]} == 0)) || "$tools/ruff" check --quiet "${python[@]}"
  ((${#python[@]} == 0)) || "$tools/ruff" format --quiet --diff "${python[@]}"
  ((${#typed[@]} == 0)) || "$tools/mypy" --no-error-summary "${typed[@]}"
  # clang-tidy must read the standard library of the compiler that builds the project.
  ((${#units[@]} == 0)) || printf '%s\0' "${units[@]}" |
    xargs -0 -n 1 -P "$(nproc)" "$tools/clang-tidy" -p build --quiet \
      --extra-arg="--gcc-toolchain=$PWD/.env/build" \
      --extra-arg="--sysroot=$PWD/.env/build/x86_64-conda-linux-gnu/sysroot" \
      --extra-arg=-Wno-unknown-warning-option
  echo "Lint passed."
}
