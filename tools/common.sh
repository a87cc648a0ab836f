# Sourced by the scripts beside it.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
environments=${RINGFOLD_ENVIRONMENTS:-$root/.env}
jobs=${RINGFOLD_JOBS:-$(nproc)}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

# Puts the compilers and libraries that tools/setup installed without root, if it did, before the system's.
use_toolchain() {
  local prefix=$environments/build script
  [[ -f $prefix/packages.txt ]] || return 0
  export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH
  set +eu # The compilers' activation scripts are not written for these.
  for script in "$prefix"/etc/conda/activate.d/*.sh; do
    # shellcheck disable=SC1090
    source "$script" >/dev/null
  done
  set -eu
  export CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig
}

# Not put on PATH: it has a serial HDF5 of its own, which CMake would find.
python_tool() {
  "$environments/python/bin/$1" "${@:2}"
}

# configure PRESET
configure() (
  cd "$root" || exit
  # A folder that exists keeps its generator.
  if command -v ninja >/dev/null; then export CMAKE_GENERATOR=Ninja; fi
  cmake --preset "$1" --log-level=WARNING >/dev/null
)

# build PRESET TARGET...
build() (
  cd "$root" || exit
  configure "$1"
  cmake --build --preset "$1" --parallel "$jobs" --target "${@:2}"
)

# install_package ENVIRONMENT FOLDER: builds the wheel, and installs it into a new Python environment in FOLDER,
# which sees the packages of that conda environment.
install_package() {
  local pip=(-m pip --quiet --disable-pip-version-check)
  CMAKE_BUILD_PARALLEL_LEVEL=$jobs python_tool python "${pip[@]}" wheel --no-build-isolation --no-deps --no-index \
    -C "build-dir=$root/build-python" -C "cmake.define.RINGFOLD_WERROR=${RINGFOLD_WERROR:-OFF}" --wheel-dir "$2" "$root"
  "$environments/$1/bin/python" -m venv --system-site-packages --without-pip "$2"
  "$2/bin/python" "${pip[@]}" install --no-deps --no-index "$2"/ringfold-*.whl
}

# run_stages PREFIX NAME...: runs each function PREFIX_NAME, goes on after a failure, and then fails.
# Call it as a plain command: inside `if` or before `||`, bash ignores `set -e` in the stages.
run_stages() {
  local prefix=$1 name start status failed=()
  for name in "${@:2}"; do
    echo "== $prefix $name"
    start=$SECONDS
    set +e
    (
      set -e
      "${prefix}_$name"
    )
    status=$?
    set -e
    ((status == 0)) || failed+=("$name")
    echo "== $prefix $name: exit code $status after $((SECONDS - start)) s"
  done
  ((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
}

# await COMMAND...: repeats it until it succeeds. Otherwise shows the logs in $folder, and ends the script.
await() {
  local end=$((SECONDS + 90))
  until "$@" &>/dev/null; do
    # shellcheck disable=SC2154
    ((SECONDS < end)) || { tail "$folder"/*.log >&2; die "gave up waiting for: $*"; }
    sleep 0.1
  done
}
