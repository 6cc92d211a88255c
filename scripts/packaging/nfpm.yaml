# The .deb and .rpm packages. scripts/release runs nfpm in the folder that it has filled.
name: arrayfs
arch: ${GOARCH}
version: ${VERSION}
section: utils
maintainer: The arrayfs authors
homepage: https://github.com/arrayfs/arrayfs
license: Apache-2.0
description: |-
  Mount datasets as plain files
  Shows the samples, fields and frames inside WebDataset shards, TFRecord,
  Parquet, Zarr, Blosc2, HDF5 and detector files through FUSE.
recommends: [fuse3]
suggests: [ffmpeg, fuse-overlayfs]
umask: 0o022
contents:
  - {src: arrayfs, dst: /usr/bin/arrayfs}
  # mount(8) looks in /sbin, which is /usr/sbin wherever /usr is merged.
  - {src: ../bin/arrayfs, dst: /usr/sbin/mount.arrayfs, type: symlink}
  - {src: ../bin/arrayfs, dst: /usr/sbin/mount.fuse.arrayfs, type: symlink}
  - {src: man/man1/*, dst: /usr/share/man/man1/}
  - {src: man/man8/*, dst: /usr/share/man/man8/}
  - {src: completions/arrayfs.bash, dst: /usr/share/bash-completion/completions/arrayfs}
  - {src: completions/arrayfs.fish, dst: /usr/share/fish/vendor_completions.d/arrayfs.fish}
  - {src: completions/arrayfs.zsh, dst: /usr/share/zsh/vendor-completions/_arrayfs, packager: deb}
  - {src: completions/arrayfs.zsh, dst: /usr/share/zsh/site-functions/_arrayfs, packager: rpm}
  - {src: "*.md", dst: /usr/share/doc/arrayfs/}
  - {src: examples, dst: /usr/share/doc/arrayfs/examples, type: tree}
  - {src: docs, dst: /usr/share/doc/arrayfs/docs, type: tree}
  - {src: LICENSE, dst: /usr/share/doc/arrayfs/copyright, packager: deb}
  - {src: LICENSE, dst: /usr/share/licenses/arrayfs/LICENSE, packager: rpm}
  - {src: NOTICES, dst: /usr/share/doc/arrayfs/NOTICES}
