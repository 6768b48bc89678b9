#!/bin/sh
# Usage: build.sh UNPACKED-ARCHIVE ARCH DIRECTORY
#
# Makes a Debian package of an archive's files. dist.sh calls it, with VERSION and SOURCE_DATE_EPOCH.
set -eu

from=$1 arch=$2 out=$3
here=$(dirname "$0")
root=$from.deb
doc=usr/share/doc/warren
maintainer=${MAINTAINER:-Warren project <nobody@warren.invalid>}
# To dpkg "~" is what marks a prerelease, and "-" would start a revision.
version=$(echo "${VERSION:?}" | sed 's/^\([0-9.]*\)-/\1~/; s/-/./g')

# put MODE FILE PATH
put() { install -D -m "$1" "$2" "$root/$3"; }

put 755 "$from/warren" usr/bin/warren
put 644 "$here/warren.service" usr/lib/systemd/system/warren.service
put 644 "$here/warren.toml" etc/warren/warren.toml
put 600 "$here/warren.env" etc/warren/warren.env
put 644 "$from/completions/warren.bash" usr/share/bash-completion/completions/warren
put 644 "$from/completions/warren.fish" usr/share/fish/vendor_completions.d/warren.fish
put 644 "$from/completions/warren.zsh" usr/share/zsh/vendor-completions/_warren
put 644 "$here/lintian-overrides" usr/share/lintian/overrides/warren
mkdir -p "$root/$doc"
cp -R "$from/README.md" "$from/CHANGELOG.md" "$from/configs" "$from/docs" "$from/third-party" "$root/$doc"
gzip -9n >"$root/$doc/changelog.gz" <<END
warren ($version) unstable; urgency=medium

  * CHANGELOG.md lists the changes.

 -- $maintainer  $(date -R -d "@$SOURCE_DATE_EPOCH")
END

for script in postinst prerm postrm; do
	put 755 "$here/$script" DEBIAN/$script
done
cd "$root"
find etc -type f -printf '/%p\n' | sort >DEBIAN/conffiles
find usr -type f | sort | xargs -d '\n' md5sum >DEBIAN/md5sums
# The size is not du's, which depends on the file system.
cat >DEBIAN/control <<END
Package: warren
Version: $version
Architecture: $arch
Maintainer: $maintainer
Installed-Size: $(find etc usr -type f -printf '%s\n' | awk '{ kib += int(($1 + 1023) / 1024) } END { print kib }')
Depends: adduser
Recommends: ca-certificates
Section: net
Priority: optional
Description: message broker for AMQP, MQTT, STOMP and HTTP clients
 Warren does the work of RabbitMQ and Mosquitto in one program. Clients of
 every protocol meet in the same exchanges and queues, and whatever it
 confirms is synced to disk.
END
# dpkg-deb only lowers times to SOURCE_DATE_EPOCH. Every dpkg can unpack gzip, which is also quick.
find . -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
dpkg-deb --root-owner-group -Zgzip -z6 --build . "$out" >/dev/null
