#!/bin/bash
# Runs its arguments on what looks like a machine with arrayfs installed, in /run/work.
# TestSystem calls it as the first process of new mount and PID namespaces.
set -eu
[ $$ = 1 ]

mount --make-rprivate /
mount -t tmpfs -o mode=755 tmpfs /run
umount --all --lazy --no-canonicalize --types fuse.arrayfs || true # our copies of other tests' mounts
findmnt -rno TARGET,SOURCE | awk '$2 ~ /^arrayfs:/ {print $1}' | xargs -r umount --lazy --no-canonicalize || true
mkdir /run/{bin,sbin,real-sbin,work,home}
cp -L "$(command -v arrayfs)" /run/bin/
cp testdata/{archives/shards/*,views/cube.npy,corrections/{frames,darks}.npy} /run/work/
chmod -R a+rX /run
chown 65534 /run/home

mount --bind /sbin/ /run/real-sbin
ln -s /run/real-sbin/* /run/sbin/
ln -sf /run/bin/arrayfs /run/sbin/mount.arrayfs
ln -sf /run/bin/arrayfs /run/sbin/arrayfs
rm -f /run/sbin/mount.fuse.arrayfs
mount --bind /run/sbin /sbin/

mknod -m 666 /run/fuse c 10 229
mount --bind /run/fuse /dev/fuse
touch /run/{fstab,fuse.conf}
mount --bind /run/fstab /etc/fstab
mount --bind /run/fuse.conf /etc/fuse.conf

cat >/run/bin/as-user <<'END'
#!/bin/sh
exec setpriv --reuid 65534 --regid 65534 --clear-groups env -u TMPDIR XDG_CACHE_HOME=/run/home/cache "$@"
END
chmod 755 /run/bin/as-user

cd /run/work
export PATH=/run/bin:$PATH
exec "$@"
