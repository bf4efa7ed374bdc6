# shellcheck shell=bash
# Installs the lists in tools/env into .env. Each is installed again only when its list changes.

env_root=$PWD/.env

is_installed() { cmp -s "tools/env/$1.txt" "$env_root/$1/.installed"; }
mark_installed() { cp "tools/env/$1.txt" "$env_root/$1/.installed"; }

# need_conda NAME: conda-forge packages.
need_conda() {
  is_installed "$1" && return
  local prefix=$env_root/$1 specs installer
  mapfile -t specs < <(grep -v '^#' "tools/env/$1.txt")
  echo "Installing tools/env/$1.txt into .env/$1" >&2
  rm -rf "$prefix"
  mkdir -p "$env_root"
  if installer=$(command -v micromamba || command -v mamba || command -v conda); then
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge \
      "${specs[@]}" >&2
  else
    PIP_ROOT_USER_ACTION=ignore \
      python3 -m pip install --quiet --upgrade --target "$env_root/rattler" 'py-rattler>=0.20,<1'
    PYTHONPATH=$env_root/rattler python3 tools/install_with_rattler.py "$prefix" "${specs[@]}"
  fi
  mark_installed "$1"
}

# need_wheels NAME: wheels from PyPI.
need_wheels() {
  is_installed "$1" && return
  need_conda tools
  echo "Installing tools/env/$1.txt into .env/$1" >&2
  rm -rf "${env_root:?}/$1"
  "$env_root/tools/bin/python" -m pip install --quiet --no-deps --root-user-action=ignore \
    --target "$env_root/$1" -r "tools/env/$1.txt"
  mark_installed "$1"
}
