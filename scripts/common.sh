# shellcheck shell=bash
# What scripts/run and scripts/test share. They assume Linux.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs packages: the first argument lists Debian's names, the second Fedora's.
install_packages() {
    local names
    if command -v apt-get >/dev/null; then
        read -ra names <<<"$1"
        [ "$(dpkg-query -W -f '${db:Status-Status}\n' "${names[@]}" 2>/dev/null | grep -cx installed)" = ${#names[@]} ] && return
        as_root apt-get update -qq >&2
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${names[@]}" >&2
    elif command -v dnf >/dev/null; then
        read -ra names <<<"$2"
        rpm -q "${names[@]}" >/dev/null || as_root dnf install -y "${names[@]}" >&2
    else
        echo "Please install these, or their equivalents: $1" >&2
    fi
}

install_pocl() {
    install_packages "pocl-opencl-icd ocl-icd-libopencl1" "pocl ocl-icd"
}

ocl_spec() {
    cargo run --quiet --release --locked --manifest-path "$root/Cargo.toml" -- "$@"
}
