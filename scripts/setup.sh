# Sourced by ./dev. Each need_* function installs one group of things, unless it is there already.
# shellcheck shell=bash

export WHEELREPAIR_CACHE=${WHEELREPAIR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wheelrepair}
cache=$WHEELREPAIR_CACHE

die() {
  echo "error: $*" >&2
  exit 1
}

# alone NAME COMMAND...: waits for any other ./dev that is at the same thing.
alone() {
  mkdir -p "$cache"
  (
    flock 9
    "${@:2}" 9>&-
  ) 9>"$cache/$1.lock"
}

not_installed() {
  local package
  for package; do
    [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || echo "$package"
  done
}

apt_get() {
  local sudo=()
  [ -n "$(not_installed "$@")" ] || return 0
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  echo "Installing $*" >&2
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

apt_install() {
  command -v dpkg-query >/dev/null || die "./dev needs Debian; see docs/building.md for other systems"
  [ -z "$(not_installed "$@")" ] || alone apt apt_get "$@"
}

make_if_stale() {
  local folder=$cache/$1 recipe=$2
  [ "$(cat "$folder/.recipe" 2>/dev/null)" != "$recipe" ] || return 0
  echo "Setting up $folder" >&2
  rm -rf "$folder"
  "${@:3}"
  echo "$recipe" >"$folder/.recipe"
}

# once NAME RECIPE COMMAND...: makes $cache/NAME anew whenever RECIPE has changed.
once() {
  alone "$1" make_if_stale "$@"
}

conda_create() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    die "micromamba, mamba or conda is needed: the libraries come from conda-forge"
  alone conda env CONDA_OVERRIDE_WIN=10 "$conda" create --yes --quiet --override-channels --channel conda-forge "$@" >&2
}

# conda_env NAME PLATFORM PACKAGE...
conda_env() {
  once "$1" "$*" conda_create --prefix "$cache/$1" --platform "$2" "${@:3}"
}

# from_debian_source NAME SCRIPT...: runs the first script, which may use the others.
from_debian_source() {
  once "$1" "$(cat scripts/debian-source.sh "${@:2}" | sha256sum)" "$2" "$cache/$1" "$cache/downloads"
}

need_libraries() {
  local libraries
  command -v g++ >/dev/null || apt_install g++
  mapfile -t libraries < <(sed -n '/^dependencies:/,$s/^  - //p' environment.yml)
  conda_env env linux-64 "${libraries[@]}" ccache py-lief=0.17.6 pytest pytest-xdist filelock ruff=0.16.9 \
    mypy=2.3.0 actionlint shellcheck
  export PATH=$cache/env/bin:$PATH
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=$cache/ccache
  apt_install dpkg-dev
  from_debian_source zydis scripts/zydis
}

need_fixture_tools() {
  apt_install clang-19 lld-19 llvm-19
  conda_env win64 win-64 python=3.11 numpy=2.4.2 mkl=2025.3.0 'libblas=*=*mkl' pillow
}

need_mingw() {
  apt_install g++-mingw-w64-x86-64-posix gcc-mingw-w64-x86-64-posix libz-mingw-w64-dev nasm make perl \
    xz-utils
  from_debian_source mingw scripts/mingw-libs scripts/zydis
  # The header-only libraries are the same on every platform.
  ln -sf "$cache"/env/include/{CLI,fmt,nlohmann,toml++} "$cache/mingw/include"
  cp /usr/share/doc/libz-mingw-w64-dev/copyright "$cache/mingw/licenses/zlib.txt"
  cp /usr/share/doc/mingw-w64-common/copyright "$cache/mingw/licenses/mingw-w64.txt"
  cp /usr/share/doc/gcc-mingw-w64-base/copyright "$cache/mingw/licenses/gcc-runtime.txt"
}

need_cpp_linters() {
  apt_install clang-19
  # Unlike Debian's, this clang-tidy does not walk the standard headers, which halves its time.
  conda_env tidy linux-64 clang-tools=22.1.0 clang-22
}

need_sanitizers() {
  apt_install clang-19 libclang-rt-19-dev
}

need_wine() {
  apt_install wine wine64
}

need_quick_tools() {
  need_fixture_tools
  apt_install unzip osslsigncode graphviz cmark-gfm git strace gcc-mingw-w64-x86-64-posix
  conda_env uv linux-64 uv=0.12.21
  conda_env cuda linux-64 cuda-nvcc-tools=13.2.51 cuda-cuobjdump=13.2.51
}

need_wine_tools() {
  need_wine
  conda_env win64-py39 win-64 python=3.9
  conda_env win64-py37 win-64 python=3.7
  conda_env win64-py36 win-64 python=3.6
}

need_large_inputs() {
  conda_env torch linux-64 'pytorch=2.10.0=cpu_*'
  conda_env cuda12 linux-64 cuda-cuobjdump=12.9.82 # 13 refuses files with Kepler's code.
}
