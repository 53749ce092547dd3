#include "mounts.h"

#include <stdio.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>
#include <ttop/base/units.h>
#include <unistd.h>

#include "failure.h"

/* File systems without a device that need no network and no program in user space. */
#define LOCAL_TYPES                                                                           \
	"tmpfs devtmpfs ramfs rootfs hugetlbfs overlay btrfs zfs bcachefs erofs ubifs sysfs " \
	"cgroup cgroup2 devpts mqueue bpf securityfs virtiofs 9p"

/* The kernel writes a space, tab, newline or backslash as three octal digits. */
static const char *unescape(char *text)
{
	char *out = text;

	for (const char *at = text; *at; at++) {
		bool is_escape = *at == '\\' && strspn(at + 1, "01234567") >= 3;

		*out++ =
			(char)(is_escape ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') :
					   *at);
		at += is_escape ? 3 : 0;
	}
	*out = '\0';
	return text;
}

/* "36 35 98:0 /root /point rw,noatime master:1 - ext3 /dev/root rw,errors=continue" */
static void add_mount(struct mounts *mounts, char *line)
{
	char *system = strstr(line, " - "), *words[9], *minor;

	if (!system)
		return;
	system += 3;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!(words[i] = strsep(i < 6 ? &line : &system, " ")))
			return;

	uint32_t major = (uint32_t)strtoul(words[2], &minor, 10);

	vector_push(&mounts->all,
		    (struct mount){ strtoull(words[0], NULL, 10), strtoull(words[1], NULL, 10),
				    major, (uint32_t)strtoul(minor + !!*minor, NULL, 10),
				    unescape(words[4]), words[5], words[6], unescape(words[7]),
				    words[8] });
}

void mounts_read(struct mounts *mounts)
{
	if (mounts->text.data)
		return;
	file_read(&mounts->text, 16 * MIB, "/proc/%d/mountinfo", mounts->pid);
	for (char *rest = mounts->text.data, *line; (line = strsep(&rest, "\n"));)
		add_mount(mounts, line);
}

void mounts_free(struct mounts *mounts)
{
	buffer_free(&mounts->text);
	vector_free(&mounts->all);
}

const struct mount *mounts_find(struct mounts *mounts, uint64_t id)
{
	mounts_read(mounts);
	vector_for_each(mount, &mounts->all)
		if (mount->id == id)
			return mount;
	return NULL;
}

static bool list_has(const char *list, const char *option)
{
	for (size_t length; *list; list += length + (list[length] == ',')) {
		length = strcspn(list, ",");
		if (length == strlen(option) && !strncmp(list, option, length))
			return true;
	}
	return false;
}

bool mount_has_option(const struct mount *mount, const char *option)
{
	return list_has(mount->options, option) || list_has(mount->system_options, option);
}

static bool is_local(const struct mount *mount)
{
	if (!strcmp(mount->type, "9p") && !mount_has_option(mount, "trans=virtio"))
		return false;
	if (mount->major)
		return !matches_any(mount->type, "fuseblk gfs2 ocfs2");
	return matches_any(mount->type, LOCAL_TYPES);
}

bool mounts_allow_looking(struct mounts *mounts, const struct statx *file)
{
	/* Reading the mounts for each failure would cost more than all else. */
	static _Thread_local struct verdict {
		uint64_t key, time_ns;
		bool allows;
	} verdicts[64];
	uint64_t key =
		hash_add(hash_add(file->stx_mnt_id, file->stx_dev_major), file->stx_dev_minor);
	struct verdict *verdict = &verdicts[key % ARRAY_SIZE(verdicts)];
	uint64_t now_ns = monotonic_ns();

	if (verdict->key == key && now_ns - verdict->time_ns < NS_PER_S / 10)
		return verdict->allows;

	/* After chroot(), a process does not see the mount that holds its root. */
	struct mounts own = { getpid() };
	const struct mount *mount =
		mounts_find(mounts, file->stx_mnt_id) ?: mounts_find(&own, file->stx_mnt_id);

	*verdict = (struct verdict){ key, now_ns, mount ? is_local(mount) : file->stx_dev_major };
	mounts_free(&own);
	return verdict->allows;
}
