# Shared by the scripts that build heed: goes to the top of the checkout, installs packages and configures.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
build=${HEED_BUILD_DIR:-build}

packages=(g++ meson ninja-build pkg-config python3 libxtensor-dev libxtensor-blas-dev libopenblas-dev catch2
  libcxxopts-dev libfmt-dev libhwy-dev libsentencepiece-dev libutf8proc-dev nlohmann-json3-dev zlib1g-dev
  libpcre2-dev libxxhash-dev libarchive-dev libicu-dev libexpat1-dev libcurl4-openssl-dev libssl-dev)
# Large downloads that the demo can do without.
# shellcheck disable=SC2034
test_packages=(cmake libopenmpi-dev openmpi-bin librsvg2-dev libgraphviz-dev)

say() { printf '%s\n' "$*" >&2; }

is_installed() {
  case $1 in
    # These often come from pip, and libcurl's flavours would push each other out.
    meson | cmake) command -v "$1" >/dev/null && return ;;
    ninja-build) command -v ninja >/dev/null && return ;;
    libcurl4-openssl-dev) pkg-config --exists libcurl 2>/dev/null && return ;;
  esac
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# Installs those of the Debian packages that are missing. Where it cannot, it lists them and leaves the rest to Meson.
install_packages() {
  local package missing=() available=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu, so nothing is installed. heed uses what Debian calls: $*"
    say "Meson fetches the libraries that it does not find, except OpenBLAS, into subprojects/."
    return
  fi
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0

  say "Installing: ${missing[*]}"
  if (($(id -u) != 0)); then
    if ! command -v sudo >/dev/null || ! sudo true; then
      say "That needs root. Going on without them; if the build fails, run as root: apt-get install ${missing[*]}"
      return
    fi
    apt=(sudo "${apt[@]}")
  fi
  "${apt[@]}" update || say "apt-get update failed; trying the package lists at hand."
  for package in "${missing[@]}"; do
    if [[ $(LC_ALL=C apt-cache policy "$package") =~ Candidate:\ [0-9] ]]; then
      available+=("$package")
    else
      say "This system has no package $package."
    fi
  done
  ((${#available[@]} == 0)) || "${apt[@]}" install --yes --no-install-recommends "${available[@]}" >/dev/null
}

# Configures the build folder, or changes the options of one that exists. The arguments go to Meson.
configure() {
  if ! command -v meson >/dev/null; then
    say "Meson is missing. Install it with your package manager, or with: pip install meson ninja"
    return 1
  elif [[ ! -f $build/build.ninja ]]; then
    meson setup "$build" "$@"
  elif (($#)); then
    meson setup --reconfigure "$build" "$@"
  fi
}
