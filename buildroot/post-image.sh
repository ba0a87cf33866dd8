#!/usr/bin/env bash
# Makes the card's image from what Buildroot built, with the program behind `make image`.
# Buildroot passes its images folder, and then the defconfig's name for the board and any further flags.
set -euo pipefail

images=$1 board=$2
keys=$(sed -n 's/^BR2_PACKAGE_UNSEENET_BOX_KEYS="\(.*\)"$/\1/p' "$BR2_CONFIG")

# Buildroot's copy of the source has no history to take the release's date from.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(date +%s)}

# A local package without a version is built under its bare name.
cd "$BUILD_DIR/unseenet-box"
exec bin/image --buildroot "$BASE_DIR" --board "$board" --keys "$keys" \
	--binary bin/unseenet-box --cache "$BUILD_DIR/unseenet-box-cache" --out "$images" "${@:3}"
