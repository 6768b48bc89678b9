#!/bin/sh
# Usage: packaging/dist.sh DIRECTORY OS/ARCH...
#
# Builds an archive for each platform, a Debian package for each one of Linux, and SHA256SUMS.
# The same source and tools give the same bytes. VERSION, COMMIT and SOURCE_DATE_EPOCH come
# from git unless they are set.
set -eu

fail() {
	echo "dist: $*" >&2
	exit 1
}

[ $# -ge 2 ] || fail "usage: $0 DIRECTORY OS/ARCH..."
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."
umask 022
export LC_ALL=C TZ=UTC

for platform; do
	case $platform in
	linux/amd64 | linux/arm64) command -v dpkg-deb >/dev/null || fail "dpkg-deb is missing: install dpkg" ;;
	darwin/amd64 | darwin/arm64) ;;
	*) fail "unknown platform $platform: want linux or darwin, a slash, and amd64 or arm64" ;;
	esac
done
tar --version | grep -q GNU || fail "tar is not GNU tar: install that and GNU coreutils, and put them first in PATH"

# A tagged commit has its tag's version. Any other sorts after the last tag, and by its time.
version_from_git() {
	tag=$(git describe --tags --match 'v[0-9]*' --abbrev=0 2>/dev/null) || tag=
	dirty=$(git status --porcelain | sed -n '1s/.*/.dirty/p')
	if [ -n "$tag" ] && [ -z "$dirty" ] && [ "$(git rev-parse "$tag^{commit}")" = "$(git rev-parse HEAD)" ]; then
		echo "$tag"
	else
		echo "${tag:-0.0.0}+$(date -d "@$SOURCE_DATE_EPOCH" +%Y%m%d%H%M%S).$(printf %.12s "$COMMIT")$dirty"
	fi
}

[ -e .git ] || [ -n "${VERSION:+${COMMIT:+${SOURCE_DATE_EPOCH:-}}}" ] ||
	fail "this is not a git checkout: set VERSION, COMMIT and SOURCE_DATE_EPOCH"
COMMIT=${COMMIT:-$(git rev-parse HEAD)}
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
VERSION=${VERSION:-$(version_from_git)}
VERSION=${VERSION#v}
export SOURCE_DATE_EPOCH VERSION
echo "$VERSION" | grep -Eqx '[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?' ||
	fail "the version $VERSION is not like 1.2.3 or 1.2.3-rc.1"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
mkdir -p "$work/done" "$work/common/completions" "$work/common/configs"

# compile OS/ARCH FILE
compile() {
	stamp=github.com/warrenmq/warren/internal/build
	CGO_ENABLED=0 GOOS=${1%/*} GOARCH=${1#*/} GOAMD64=v1 GOARM64=v8.0 "${GO:-go}" build -trimpath -buildvcs=false \
		-ldflags "-s -w -X $stamp.version=$VERSION -X $stamp.commit=$COMMIT" -o "$2" ./cmd/warren
}

# notices OS/ARCH DIRECTORY copies the licences of the modules that are compiled in, as they demand.
notices() {
	CGO_ENABLED=0 GOOS=${1%/*} GOARCH=${1#*/} "${GO:-go}" list -deps \
		-f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/warren >"$work/modules"
	sort -u "$work/modules" | while read -r module source; do
		find "$source" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) \
			-exec install -D -m 644 -t "$2/$module" {} +
	done
}

native=$("${GO:-go}" env GOHOSTOS)/$("${GO:-go}" env GOHOSTARCH)
compile "$native" "$work/$native"
for shell in bash fish zsh; do
	"$work/$native" completion $shell >"$work/common/completions/warren.$shell"
done
cp -R README.md CHANGELOG.md docs "$work/common"
cp configs/warren.toml "$work/common/configs"
chmod -R u=rwX,go=rX "$work/common"

for platform; do
	name=warren_${VERSION}_${platform%/*}_${platform#*/}
	[ "$platform" = "$native" ] || compile "$platform" "$work/$platform"
	cp -R "$work/common" "$work/$name"
	cp "$work/$platform" "$work/$name/warren"
	notices "$platform" "$work/$name/third-party"
	tar -C "$work" --sort=name --format=gnu --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -cf "$work/done/$name.tar" "$name"
	gzip -n "$work/done/$name.tar"
	if [ "${platform%/*}" = linux ]; then
		packaging/deb/build.sh "$work/$name" "${platform#*/}" "$work/done"
	fi
done

cd "$work/done"
sha256sum -- * >"$work/SHA256SUMS"
mv -- * "$work/SHA256SUMS" "$out"
cat "$out/SHA256SUMS"
