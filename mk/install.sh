#!/bin/sh
# The recipes of `make install`, `make uninstall` and `make dist`, which all use one layout.
set -eu
umask 022

completions='bash-completion/completions/proflib zsh/site-functions/_proflib fish/vendor_completions.d/proflib.fish'

fail() {
	echo "proflib: $1" >&2
	exit 1
}

# copy FROM TO ARG...: the files that `find ARG...` selects in FROM, with plain modes.
copy() {
	from=$1 to=$2
	shift 2
	(cd "$from" && find "$@" -type f ! -name '.*' -print0) >"$scratch/list"
	tar -C "$from" --null -T "$scratch/list" --mode=a=r,u+w -cf "$scratch/files.tar"
	mkdir -p "$to"
	tar -C "$to" --no-same-owner -xf "$scratch/files.tar"
}

lay_out_sdk() {
	copy . "$1" go.mod go.sum LICENSE accprof exporters include internal runtime ! -path '*/testdata/*' \
		\( ! -name '*_test.go' -o -name 'example*_test.go' \)
	copy . "$1" examples
	# With these, the tool that `proflib new` writes builds with no network.
	while read -r module folder; do
		copy "$folder" "$1/third_party/$module" . ! -path './.*' ! -path '*/testdata/*' ! -name '*_test.go'
	done <build/modules/sdk
}

lay_out_docs() {
	copy . "$1" . -maxdepth 1 \( -name LICENSE -o -name README.md \)
	copy . "$1" docs deploy
	# The manual links to these.
	ln -s ../../proflib/sdk/examples ../../proflib/sdk/include "$1"
	while read -r module folder; do
		copy "$folder" "$1/licenses/$module" . -maxdepth 1 \( -iname 'licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' \)
	done <build/modules/linked
}

lay_out() {
	mkdir -p "$1/bin" "$1/lib"
	install build/bin/proflib "$1/bin"
	install build/lib/libproflib_*.so "$1/lib"
	$STRIP "$1/bin/proflib"
	# The libraries keep their function names, for the backtraces of the programs that load them.
	$STRIP --strip-debug "$1"/lib/*.so
	copy build "$1" include
	for file in $completions; do
		mkdir -p "$1/share/${file%/*}"
		build/bin/proflib completion "${file%%[-/]*}" >"$1/share/$file"
	done
	lay_out_sdk "$1/share/proflib/sdk"
	lay_out_docs "$1/share/doc/proflib"
}

# Not every shell expands the tilde in PREFIX=~/x.
destination() {
	case $PREFIX in
	'') fail 'PREFIX is empty; name a folder, as in `make install PREFIX=$HOME/.local`' ;;
	'~' | '~/'*) PREFIX=$HOME${PREFIX#?} ;;
	*[:\;]*) fail "PREFIX has a colon or a semicolon, which split LD_PRELOAD and ACC_PROFLIB; name another folder" ;;
	[!/]*) PREFIX=$PWD/$PREFIX ;;
	esac
	printf '%s\n' "$DESTDIR$PREFIX"
}

# Unlinking leaves a running program with the files that it has mapped.
remove_from() {
	rm -rf "$1/share/proflib/sdk" "$1/share/doc/proflib"
	rm -f "$1/bin/proflib" "$1"/lib/libproflib_*.so
	for file in include/*.h include/fortran/*.f90; do rm -f "$1/$file"; done
	for file in $completions; do rm -f "$1/share/$file"; done
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

case $1 in
install)
	root=$(destination)
	if [ "$(realpath -m "$root")" = "$(pwd -P)" ] || [ "$(realpath -m "$root")" = "$(realpath build)" ]; then
		fail "$root holds the files to be installed; name another PREFIX"
	fi
	for folder in bin lib include share; do
		mkdir -p "$root/$folder" 2>/dev/null && [ -w "$root/$folder" ] ||
			fail "cannot write to $root/$folder; use sudo, or a folder of your own, as in \`make install PREFIX=\$HOME/.local\`"
	done
	lay_out "$scratch/tree"
	tar -C "$scratch/tree" -cf "$scratch/tree.tar" bin include lib share
	remove_from "$root"
	tar -C "$root" --no-same-owner --no-overwrite-dir --keep-directory-symlink -xf "$scratch/tree.tar"
	echo "Installed $root/bin/proflib. With its folder on PATH, next: proflib doctor"
	;;
uninstall)
	root=$(destination)
	[ -e "$root/bin/proflib" ] && [ -d "$root/share/proflib/sdk" ] || fail "nothing is installed in $root; give the PREFIX that \`make install\` had"
	remove_from "$root"
	rmdir --ignore-fail-on-non-empty "$root/share/proflib" "$root/include/fortran"
	;;
dist)
	name=proflib-$(build/bin/proflib --version | cut -d' ' -f2)-linux-$(uname -m)
	lay_out "$scratch/$name"
	mkdir -p build/dist
	tar -C "$scratch" --sort=name --owner=0 --group=0 --numeric-owner -czf "$scratch/$name.tar.gz" "$name"
	mv "$scratch/$name.tar.gz" build/dist
	glibc=$(readelf --version-info "$scratch/$name"/lib/*.so | sed -n 's/.*Name: GLIBC_\([0-9.]*\) .*/\1/p' | sort -V | tail -1)
	echo "Wrote build/dist/$name.tar.gz, for glibc $glibc or newer."
	;;
esac
