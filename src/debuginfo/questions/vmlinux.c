#include "files.h"
#include <sys/stat.h>
#include <sys/utsname.h>
#include <ttop/base/file.h>
#include <ttop/debuginfo/code.h>

/* From this size on it is mapped, since a copy of a kernel's debug information is too dear. */
#define MAPPED_FROM (128 * MIB)

bool vmlinux_is_running(const struct elf_file *file)
{
	struct build_id id = kernel_build_id();

	return !id.length || build_id_equal(&id, &file->main.image.build_id);
}

static struct elf_file *open_image(const char *path, file_opener *open, enum file_use use,
				   struct error *err)
{
	int fd = open_named(path, open, err);
	struct stat status = { 0 };

	if (fd < 0)
		return NULL;
	fstat(fd, &status);

	bool may_map = (size_t)status.st_size >= MAPPED_FROM && !status.st_uid &&
		       !(status.st_mode & (S_IWGRP | S_IWOTH));
	struct elf_file *file = begin_named(fd, path, open, use | (may_map ? USE_MAPPED : 0), err);

	if (file)
		remote_of(file)->written_at = status.st_mtim;
	return file;
}

bool vmlinux_was_written(const struct elf_file *file)
{
	struct stat now;

	return fstat(file->main.image.fd, &now) ||
	       memcmp(&now.st_mtim, &remote_of(file)->written_at, sizeof(now.st_mtim)) != 0;
}

/* Frees @path. */
static struct elf_file *try_path(char *path, file_opener *open, enum file_use use)
{
	struct error ignored;
	struct elf_file *file = open_image(path, open, use, &ignored);

	free(path);
	if (file && vmlinux_is_running(file) && elf_file_has_dwarf(file))
		return file;
	elf_file_close(file);
	return NULL;
}

static struct elf_file *try_build_id(file_opener *open, enum file_use use)
{
	struct build_id id = kernel_build_id();

	return id.length < 2 ? NULL : try_path(build_id_path(&id), open, use);
}

static struct elf_file *find(const char *path, file_opener *open, enum file_use use,
			     struct error *err)
{
	/* What comes before and after the kernel's release. */
	static const char *const places[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
		{ "/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/lib/modules/", "/vmlinux" },
	};
	struct utsname system = { 0 };

	if (path)
		return open_image(path, open, use, err);
	uname(&system);

	struct elf_file *file = try_build_id(open, use);

	for (size_t i = 0; !file && i < ARRAY_SIZE(places); i++)
		file = try_path(xasprintf("%s%s%s", places[i][0], system.release, places[i][1]),
				open, use);
	if (!file)
		error_set(err,
			  "no vmlinux with debug information was found for Linux %s. Install it "
			  "(Debian: linux-image-%s-dbg).",
			  system.release, system.release);
	return file;
}

struct elf_file *vmlinux_open(const char *path, file_opener *open, struct error *err)
{
	return find(path, open, USE_ALL, err);
}

struct elf_file *vmlinux_for_naming(const char *path, file_opener *open, uint64_t *text,
				    struct error *err)
{
	struct elf_file *file = find(path, open, USE_NAMING, err);
	uint64_t size;

	if (file && !vmlinux_is_running(file)) {
		error_set(err, "%s is not the running kernel's image.", elf_file_path(file));
	} else if (file && !elf_file_section(file, ".text", text, &size)) {
		error_set(err, "%s has no code.", elf_file_path(file));
	} else if (file) {
		return file;
	}
	elf_file_close(file);
	return NULL;
}
