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
