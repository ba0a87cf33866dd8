# Sourced by the install scripts.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# once NAME COMMAND fills .cache/NAME by "COMMAND DIR", unless that was done, and prints DIR/bin.
# The mark is written last and the lock dies with its holder, so a run that is interrupted,
# or one of two at once, leaves nothing half done in use.
once() {
	local dir=$root/.cache/$1
	if [ ! -e "$dir/installed" ]; then
		mkdir -p "$root/.cache"
		exec 9>"$dir.lock"
		flock 9
		if [ ! -e "$dir/installed" ]; then
			echo "Installing $1 into .cache/" >&2
			rm -rf "$dir"
			"$2" "$dir" >&2
			touch "$dir/installed"
		fi
	fi
	echo "$dir/bin"
}

# once_venv NAME PINS... is once for a virtual environment that has just the pinned packages.
# It cannot be moved, so its name covers its place as well as the pins.
once_venv() {
	local pins=("${@:2}")
	once "$1-$({ echo "$root"; cat "${pins[@]}"; } | sha256sum | cut -c1-12)" make_venv
}

make_venv() {
	local python=${PYTHON:-python3}
	"$python" -c 'import ensurepip' 2>/dev/null || "$root/scripts/install-debian" python3-venv
	if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
		echo "The tests need Python 3.11 or later. Name one with PYTHON=/path/to/python3."
		exit 1
	fi
	"$python" -m venv "$1"
	"$1/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps "${pins[@]/#/--requirement=}"
	"$1/bin/python" -m pip check --disable-pip-version-check
}

# download PACKAGES... fetches Debian's packages into the working folder.
download() {
	if ! apt-get -qq download "$@"; then
		if [ "$(id -u)" = 0 ]; then apt-get -qq update; else sudo apt-get -qq update; fi
		apt-get -qq download "$@"
	fi
}
