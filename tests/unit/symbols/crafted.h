/* Takes the bytes of an ELF file through everything that reads one. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <ttop/base/file.h>
#include <ttop/callchain/locate.h>
#include <ttop/callchain/symbols.h>
#include <ttop/callchain/unwind.h>
#include <ttop/process/target_file.h>
#include <unistd.h>

#include "src/callchain/unnamed_location.h"
#include "src/debuginfo/elf_parts.h"

#define CRAFTED_BASE UINT64_C(0x10000000)

/* Maps all of the file at CRAFTED_BASE. */
static inline void map_descriptor(struct address_space *space, int fd, const char *path)
{
	struct stat status;

	fstat(fd, &status);
	address_space_map(space, &(struct mapping_record){ .start = CRAFTED_BASE,
							   .length = status.st_size,
							   .device_major = major(status.st_dev),
							   .device_minor = minor(status.st_dev),
							   .inode = status.st_ino,
							   .protection = PROT_EXEC,
							   .path = path });
}

static inline void unwind_from(struct symbols *symbols, struct address_space *space,
			       uint64_t offset)
{
	const struct register_roles *roles = register_roles(ABI_NATIVE);
	uint64_t words[64];
	struct user_stack stack = { { ABI_NATIVE }, words, sizeof(words) };
	struct frame frames[16];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = CRAFTED_BASE + offset + i;
	for (size_t i = 0; i < REGISTERS_MAX; i++)
		stack.registers.value[i] = 0x7000 + (i == roles->sp ? 0 : 8 * i);
	stack.registers.value[roles->ip] = CRAFTED_BASE + offset;
	unwind_user(symbols, space, &stack,
		    &(struct unwinding){ frames, .max = ARRAY_SIZE(frames) });
}

/* Unwinds from and names places all over its code. Returns how many of them got a line. */
static inline size_t read_crafted(const void *bytes, size_t size)
{
	struct symbols *symbols = symbols_alloc(&(struct symbols_options){ 0 });
	struct address_space *space = address_space_alloc(symbols_files(symbols), getpid());
	int fd = memfd_create("crafted", 0);
	struct error err;
	size_t lines = 0;
	char path[32];

	symbols_want_user_code(symbols);
	file_write_all(fd, bytes, size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	map_descriptor(space, fd, path);

	struct elf_file *file = elf_file_open(path, target_file_open, &err);

	for (size_t i = 0; file && i < MIN(file->main.image.segments.count, 8); i++) {
		const struct segment *segment = &file->main.image.segments.items[i];
		uint64_t length = segment->executable ? MIN(segment->file_size, size) : 0;
		uint64_t addresses[100];
		size_t count = 0;

		for (uint64_t at = 0; at < length; at += length / 100 + 1)
			addresses[count++] = segment->address + at;
		elf_file_name_ahead(file, addresses, count);
		for (uint64_t at = 0; at < length; at += length / 100 + 1) {
			struct location *location = location_alloc(NULL, 0, 0, false);
			struct naming naming = { 0 };

			unwind_from(symbols, space, segment->offset + at);
			elf_file_name_code(file, segment->address + at, &naming);
			location_publish(location, &naming, NULL);
			lines += location->names[0].line > 0;
			shared_put(location);
		}
		location_of_data(symbols, space, CRAFTED_BASE + segment->address);
	}
	elf_file_close(file);
	address_space_free(space);
	symbols_free(symbols);
	close(fd);
	return lines;
}
