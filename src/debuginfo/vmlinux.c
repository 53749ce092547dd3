#include "elf_parts.h"
#include <sys/utsname.h>
#include <ttop/base/file.h>

struct build_id kernel_build_id(void)
{
	struct buffer notes = { 0 };
	struct build_id id = { 0 };

	file_read(&notes, 64 * KIB, "/sys/kernel/notes");
	build_id_from_notes(&id, notes.data, notes.length);
	buffer_free(&notes);
	return id;
}

bool vmlinux_is_running(const struct elf_file *file)
{
	struct build_id id = kernel_build_id();

	return !id.length || build_id_equal(&id, &file->main.image.build_id);
}

/* Frees @path. */
static struct elf_file *try_path(char *path)
{
	struct error ignored;
	struct elf_file *file = elf_file_open(path, &ignored);

	free(path);
	if (file && vmlinux_is_running(file) && elf_file_has_dwarf(file))
		return file;
	elf_file_close(file);
	return NULL;
}

static struct elf_file *try_build_id(void)
{
	struct build_id id = kernel_build_id();

	return id.length < 2 ? NULL : try_path(build_id_path("", &id));
}

struct elf_file *vmlinux_open(const char *path, struct error *err)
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
		return elf_file_open(path, err);
	uname(&system);

	struct elf_file *file = try_build_id();

	for (size_t i = 0; !file && i < ARRAY_SIZE(places); i++)
		file = try_path(xasprintf("%s%s%s", places[i][0], system.release, places[i][1]));
	if (!file)
		error_set(err,
			  "no vmlinux with debug information was found for Linux %s. Install it "
			  "(Debian: linux-image-%s-dbg).",
			  system.release, system.release);
	return file;
}
