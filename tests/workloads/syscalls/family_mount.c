/* Every call here fails, so nothing is mounted. */
#include <sys/mount.h>
#ifndef FSOPEN_CLOEXEC /* before glibc 2.36 */
#include <linux/mount.h>
#endif

#include "expect.h"

static void make_calls(void)
{
	expect(CALL(mount, "none", "/no/dir", "tmpfs", MS_RDONLY | MS_NOSUID, "size=1m"),
	       "mount(dev_name: none, dir_name: /no/dir, type: tmpfs, flags: RDONLY|NOSUID, "
	       "data: size=1m)");
	expect(CALL(mount, 0L, "/no/dir", 0L, MS_REC | MS_PRIVATE, 0L),
	       "mount(dir_name: /no/dir, flags: REC|PRIVATE, data: 0x0)");
	expect(CALL(umount2, "/no/dir", MNT_DETACH | UMOUNT_NOFOLLOW),
	       "umount2(name: /no/dir, flags: DETACH|NOFOLLOW)");
	expect(CALL(fsopen, "none-such", FSOPEN_CLOEXEC),
	       "fsopen(fs_name: none-such, flags: CLOEXEC)");
	expect(CALL(fsconfig, -1, FSCONFIG_SET_FLAG, "ro", 0L, 0),
	       "fsconfig(fd: -1, cmd: SET_FLAG, key: ro, value: 0x0, aux: 0)");
	expect(CALL(fsmount, -1, FSMOUNT_CLOEXEC, MOUNT_ATTR_NODEV),
	       "fsmount(fs_fd: -1, flags: CLOEXEC, attr_flags: NODEV)");
	expect(CALL(open_tree, AT_FDCWD, "/no/dir", OPEN_TREE_CLONE | AT_RECURSIVE),
	       "open_tree(dfd: CWD, filename: /no/dir, flags: CLONE|RECURSIVE)");
	expect(CALL(move_mount, AT_FDCWD, "/no/a", AT_FDCWD, "/no/b", MOVE_MOUNT_T_SYMLINKS),
	       "move_mount(from_dfd: CWD, from_pathname: /no/a, to_dfd: CWD, to_pathname: /no/b, "
	       "flags: T_SYMLINKS)");
	expect(CALL(pivot_root, "/no/a", "/no/b"), "pivot_root(new_root: /no/a, put_old: /no/b)");
}
