/* Finds the very file that a process has mapped, wherever its root is and whatever has its name. */
#include "perf_map.h"
#include "remote.h"
#include "state.h"
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <unistd.h>

#define DELETED " (deleted)"
#define VDSO "[vdso]"
#define VDSO_MAX (64 * KIB)

static void destroy(struct shared *shared)
{
	struct object *object = (struct object *)shared;

	image_close(&object->image);
	file_close(&object->perf_map.directory);
	shared_put(object->path);
	free(object);
}

struct object *object_add(struct symbols *symbols, enum object_kind kind, const char *path,
			  uint64_t hash)
{
	struct object *object = shared_alloc(sizeof(*object), hash, destroy);

	object->kind = kind;
	object->path = path ? string_alloc(path, strlen(path)) : NULL;
	object->image.fd = object->perf_map.directory = -1;
	vector_push(&symbols->objects, object);
	return object;
}

static bool may_hold_descriptor(struct symbols *symbols)
{
	if (symbols->objects.count < symbols->objects_max)
		return true;
	if (!symbols->told_of_descriptors)
		symbols_notice(namer_options(symbols->namer),
			       "too many programs and libraries to keep open, so some frames lack "
			       "names. Raise the descriptor limit (ulimit -n).");
	symbols->told_of_descriptors = true;
	return false;
}

static bool is_mapped_inode(int found, const struct stat *status,
			    const struct mapping_record *record)
{
	struct statfs filesystem;

	if (status->st_ino == record->inode &&
	    status->st_dev == makedev(record->device_major, record->device_minor))
		return true;
	/* These report another device to stat(), and overlayfs may mark the inode's high bits. */
	if (fstatfs(found, &filesystem))
		return false;
	if (filesystem.f_type == OVERLAYFS_SUPER_MAGIC)
		return (uint32_t)status->st_ino == (uint32_t)record->inode;
	return filesystem.f_type == BTRFS_SUPER_MAGIC && status->st_ino == record->inode;
}

/* A new file often gets the inode number of one that was just deleted. */
static bool is_mapped_generation(int fd, const struct mapping_record *record)
{
	struct statfs filesystem;
	long generation = 0;

	if (!record->inode_generation || fstatfs(fd, &filesystem) ||
	    (filesystem.f_type != EXT4_SUPER_MAGIC && filesystem.f_type != XFS_SUPER_MAGIC))
		return true;
	return ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == (uint32_t)record->inode_generation;
}

/* A program that has ended can be overwritten before its mapping's record is read. */
static bool was_written_later(const struct stat *status, const struct mapping_record *record)
{
	uint64_t written = (uint64_t)status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec;
	uint64_t now = wall_ns(), age = monotonic_ns() - record->time_ns;

	return record->time_ns && written <= now && now - written < age;
}

static PRINTF_LIKE(2) int try_path(const struct mapping_record *record, const char *format, ...)
{
	char path[PATH_MAX + 32];
	struct stat status;
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	int fd = regular_file_find(AT_FDCWD, path, 0, &status);

	if (fd >= 0 &&
	    (!is_mapped_inode(fd, &status, record) || was_written_later(&status, record)))
		file_close(&fd);
	fd = regular_file_reopen(fd);
	if (fd >= 0 && !is_mapped_generation(fd, record))
		file_close(&fd);
	return fd;
}

static int open_mapped_file(const struct lineage *lineage, const struct mapping_record *record,
			    const char *path)
{
	const pid_t *pids = lineage->pids;
	int fd = try_path(record, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pids[0], record->start,
			  record->start + record->length);

	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(lineage->pids) && pids[i]; i++)
		fd = try_path(record, "/proc/%d/root%s", pids[i], path);
	if (fd < 0)
		fd = try_path(record, "%s", path);
	/* Without the privilege for map_files, this still reaches a deleted program. */
	return fd < 0 ? try_path(record, "/proc/%d/exe", pids[0]) : fd;
}

struct opening {
	struct lineage lineage;
	struct mapping_record record;
	struct image image;
	char path[];
};

static void run_opening(void *context)
{
	struct opening *opening = context;

	image_open(&opening->image,
		   open_mapped_file(&opening->lineage, &opening->record, opening->path));
}

static void discard_opening(void *context)
{
	image_close(&((struct opening *)context)->image);
	free(context);
}

void object_report_silence(struct symbols *symbols, const char *path)
{
	struct buffer shown = { 0 };

	if (symbols->told_of_silence)
		return;
	symbols->told_of_silence = true;
	escape_c_string(&shown, path);
	symbols_notice(namer_options(symbols->namer),
		       "the file system of %s does not answer, so callchains stop in its files.",
		       buffer_text(&shown));
	buffer_free(&shown);
}

static struct image open_image(struct symbols *symbols, const struct lineage *lineage,
			       const struct mapping_record *record, const char *path)
{
	dev_t device = makedev(record->device_major, record->device_minor);
	struct image image = { .fd = -1 };

	if (!record->inode || !may_hold_descriptor(symbols))
		return image;

	size_t path_size = strlen(path) + 1;
	struct opening *opening = xmalloc(sizeof(*opening) + path_size);

	*opening = (struct opening){ *lineage, *record, image };
	opening->record.path = memcpy(opening->path, path, path_size);
	if (!device_may_be_remote(device)) {
		run_opening(opening);
	} else if (!remote_call(device, run_opening, discard_opening, opening)) {
		object_report_silence(symbols, path);
		return image;
	}
	image = opening->image;
	free(opening);
	return image;
}

/* Takes over @image. */
static struct object *add_file(struct symbols *symbols, uint64_t key, const char *path,
			       const struct image *image)
{
	struct object *object = object_add(symbols, OBJECT_FILE, path, key);

	object->key = key;
	object->image = *image;
	map_put(&symbols->objects_by_key, key, object);
	return object;
}

static struct object *find_file(struct symbols *symbols, const struct lineage *lineage,
				const struct mapping_record *record, const char *path)
{
	uint64_t device = makedev(record->device_major, record->device_minor);
	uint64_t key = hash_add(hash_add(hash_text(path), device), record->inode);
	struct object *object = map_get(&symbols->objects_by_key, key);

	/* While it is open, no other file can get its inode. */
	if (object && object->image.fd >= 0 && !image_was_touched(&object->image))
		return object;

	struct image image = open_image(symbols, lineage, record, path);

	if (image.fd < 0 && object && object->image.fd < 0)
		return object;
	object = add_file(symbols, key, path, &image);
	object->lineage = *lineage;

	const struct stat *status = &object->image.status;

	object->shared.hash = hash_add(hash_add(key, status->st_size),
				       hash_bytes(&status->st_mtim, sizeof(status->st_mtim)));
	return object;
}

static struct object *add_vdso(struct symbols *symbols, uint64_t key, const void *bytes,
			       size_t size)
{
	int fd = size ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	struct image image;

	if (fd >= 0 && file_write_all(fd, bytes, size))
		file_close(&fd);
	image_open(&image, fd);
	return add_file(symbols, key, VDSO, &image);
}

/* All 64-bit processes have the vDSO that ttop has. */
static struct object *find_native_vdso(struct symbols *symbols)
{
	uint64_t key = hash_text(VDSO);
	struct object *object = map_get(&symbols->objects_by_key, key);
	const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (object)
		return object;
	return add_vdso(symbols, key, own,
			own ? own->e_shoff + own->e_shnum * own->e_shentsize : 0);
}

/* The 32-bit one exists only in such processes. When this one is gone, an earlier one's serves. */
static struct object *find_compat_vdso(struct symbols *symbols, pid_t pid,
				       const struct mapping_record *record)
{
	char path[32], *bytes = xmalloc(VDSO_MAX);

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);

	int memory = may_hold_descriptor(symbols) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	ssize_t got =
		memory < 0 ? 0 : pread(memory, bytes, MIN(record->length, VDSO_MAX), record->start);
	size_t size = got >= SELFMAG && !memcmp(bytes, ELFMAG, SELFMAG) ? got : 0;

	if (size)
		symbols->compat_vdso_key = hash_bytes(bytes, size);

	struct object *object = map_get(&symbols->objects_by_key, symbols->compat_vdso_key);

	if (!object || (size && object->image.fd < 0))
		object = add_vdso(symbols, symbols->compat_vdso_key, bytes, size);
	file_close(&memory);
	free(bytes);
	return object;
}

static bool begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "[anon",	    "[heap]",	"[stack",
						"/SYSV",  "/anon_hugepage", "/dev/zero" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (begins_with(path, prefixes[i]))
			return true;
	return false;
}

struct object *object_for_mapping(struct symbols *symbols, const struct lineage *lineage,
				  const struct mapping_record *record)
{
	char path[PATH_MAX];
	size_t length = strnlen(record->path, sizeof(path) - 1), suffix = strlen(DELETED);

	if (is_anonymous(record->path))
		return NULL;
	if (!strcmp(record->path, VDSO))
		return record->start > UINT32_MAX ?
			       find_native_vdso(symbols) :
			       find_compat_vdso(symbols, lineage->pids[0], record);
	if (length > suffix && !strcmp(record->path + length - suffix, DELETED))
		length -= suffix;
	memcpy(path, record->path, length);
	path[length] = '\0';

	struct object *object = find_file(symbols, lineage, record, path);

	/* Some compilers map their code twice, from a memfd. */
	return object->image.abi == ABI_NONE && begins_with(path, "/memfd:") ? NULL : object;
}

struct object *object_for_jit(struct symbols *symbols, pid_t pid)
{
	uint64_t hash = hash_add(hash_text("[jit]"), ++symbols->jit_serial);
	struct object *object = object_add(symbols, OBJECT_JIT, "[jit]", hash);

	if (may_hold_descriptor(symbols))
		perf_map_locate(&object->perf_map, pid);
	return object;
}
