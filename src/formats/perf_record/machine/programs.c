#include "programs.h"

#include <ttop/base/file.h>

char *build_cache_path(const struct build_id *id, const char *name)
{
	const char *directory = getenv("PERF_BUILDID_DIR");
	struct buffer path = { 0 };

	buffer_printf(&path, "%s%s/.build-id/",
		      directory		     ?:
			      getenv("HOME") ?:
					       "",
		      directory ? "" : "/.debug");
	for (size_t i = 0; i < id->length; i++)
		buffer_printf(&path, "%02x%s", id->bytes[i], i ? "" : "/");
	buffer_printf(&path, "/%s", name);
	return buffer_take(&path);
}

/* perf cuts a long id, and older versions pad a short one with zeros. */
static bool has_build_id(int found, const struct build_id *wanted)
{
	int fd = target_file_reopen(found);
	struct image image;
	uint8_t bytes[PERF_BUILD_ID_SIZE] = { 0 };

	if (image_parse(&image, fd))
		memcpy(bytes, image.build_id.bytes, MIN(image.build_id.length, sizeof(bytes)));
	image_free(&image);
	file_close(&fd);
	return !memcmp(bytes, wanted->bytes, sizeof(bytes));
}

/* A program that is built anew often gets its old inode number back. */
static bool is_unchanged(int found, const struct program_identity *identity)
{
	struct stat status;

	return !fstat(found, &status) && S_ISREG(status.st_mode) &&
	       (!identity->inode || (uint32_t)status.st_ino == (uint32_t)identity->inode) &&
	       (!identity->recorded || status.st_mtime <= identity->recorded);
}

static int try_path(const char *path, const struct program_identity *identity)
{
	int found = *path == '/' ? target_file_find(0, path) : -1;

	if (found >= 0 && !(identity->build_id.length ? has_build_id(found, &identity->build_id) :
							is_unchanged(found, identity)))
		file_close(&found);
	return found;
}

int recorded_program_find(const char *path, const struct program_identity *identity)
{
	int found = try_path(path, identity);

	if (found >= 0 || !identity->build_id.length)
		return found;

	char *kept = build_cache_path(&identity->build_id, *path == '[' ? "vdso" : "elf");

	found = try_path(kept, identity);
	free(kept);
	return found;
}
