/* A program and its .dwp or .dwo file. The first two bytes are the size of the program. */
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/debuginfo/elf_names.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int other_half = -1;

static int open_other_half(pid_t root, const char *path)
{
	return dup(other_half);
}

static int file_of(const uint8_t *bytes, size_t size)
{
	int fd = memfd_create("crafted", 0);

	file_write_all(fd, bytes, size);
	return fd;
}

static void name_all(struct elf_file *file, const struct segment *segment)
{
	for (uint64_t at = 0; segment->executable && at < MIN(segment->file_size, 1024); at += 4) {
		struct naming naming = { 0 };

		elf_file_name_code(file, segment->address + at, &naming);
		for (size_t i = 0; i < naming.count; i++) {
			free((char *)naming.names[i].symbol);
			free((char *)naming.names[i].file);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;

	size_t first = MIN((size_t)(data[0] | data[1] << 8), size - 2);
	int program = file_of(data + 2, first);

	other_half = file_of(data + 2 + first, size - 2 - first);

	struct elf_file *file =
		elf_file_for_naming(program, "/program", &(struct debug_search){ open_other_half });

	if (file)
		vector_for_each(segment, &elf_file_lend(file, program)->segments)
			name_all(file, segment);
	elf_file_close(file);
	close(program);
	close(other_half);
	return 0;
}
