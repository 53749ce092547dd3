/* ELF files: sound, damaged, and changing underfoot. */
#include "crafted.h"
#include "session.h"
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <ttop/base/hash.h>
#include <ttop/process/target_file.h>

static struct buffer read_workload(void)
{
	const char *build = getenv("TTOP_BUILD");
	struct buffer bytes = { 0 };

	assert_int_equal(file_read(&bytes, 16 * MIB, "%s/tests/workloads/symbols/chain",
				   build ? build : "."),
			 0);
	return bytes;
}

static const struct elf_symbol *symbol_called(struct elf_file *file, const char *name)
{
	size_t count;
	const struct elf_symbol *symbols = elf_file_symbols(file, &count);

	for (size_t i = 0; i < count; i++)
		if (!strcmp(symbols[i].name, name))
			return &symbols[i];
	fail_msg("no symbol %s", name);
	return NULL;
}

static void test_the_c_librarys_symbols(void **state)
{
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	void *function = dlsym(libc, "mkdir");
	uint64_t offset;
	struct error err;
	char code[16];
	Dl_info loaded;

	assert_true(dladdr(function, &loaded));

	struct elf_file *file = elf_file_open(loaded.dli_fname, target_file_open, &err);
	const struct elf_symbol *symbol = symbol_called(file, "mkdir");
	int fd = open(loaded.dli_fname, O_RDONLY);

	assert_true(symbol->function && symbol->global && !symbol->ifunc);
	assert_true(symbol_called(file, "strlen")->ifunc);
	assert_false(symbol_called(file, "environ")->function);
	assert_ptr_equal(elf_file_symbol_at(file, symbol->address + 1), symbol);
	assert_true(elf_file_offset_of(file, symbol->address, &offset));
	assert_int_equal(pread(fd, code, sizeof(code), (off_t)offset), sizeof(code));
	assert_memory_equal(code, function, sizeof(code));
	assert_false(elf_file_is_go(file));
	close(fd);
	elf_file_close(file);
	dlclose(libc);
}

static void test_what_is_no_elf_file_is_refused(void **state)
{
	char directory[] = "/tmp/ttop-test-XXXXXX",
	     *fifo = xasprintf("%s/fifo", mkdtemp(directory));
	const char *const paths[] = { fifo, directory, "/etc/passwd" };
	struct error err;

	assert_int_equal(mkfifo(fifo, 0600), 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		assert_null(elf_file_open(paths[i], target_file_open, &err));
		assert_contains(err.text, "is no ELF file");
	}
	unlink(fifo);
	assert_null(elf_file_open(fifo, target_file_open, &err));
	assert_contains(err.text, "No such file");
	rmdir(directory);
	free(fifo);
}

static void test_random_damage(void **state)
{
	struct buffer sound = read_workload();
	char *damaged = xmalloc(sound.length);
	size_t lines = read_crafted(sound.data, sound.length), hurt = 0;
	uint64_t random = 1;

	assert_in_range(lines, 20, 101);
	for (size_t round = 0; round < 300; round++) {
		memcpy(damaged, sound.data, sound.length);
		for (size_t i = 0; i <= round; i++) {
			random = hash_add(random, i);
			damaged[(random >> 8) % sound.length] = (char)random;
		}
		hurt += read_crafted(damaged, round % 16 ? sound.length : random % sound.length) <
			lines;
	}
	assert_in_range(hurt, 50, 299);
	free(damaged);
	buffer_free(&sound);
}

/* A sparse file can claim terabytes for nothing. */
static void test_huge_sections_are_not_read(void **state)
{
	struct buffer bytes = read_workload();
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes.data;
	int fd = memfd_create("sparse", 0);
	char *path = xasprintf("/proc/self/fd/%d", fd);

	assert_int_equal(ftruncate(fd, (off_t)1 << 41), 0);
	for (size_t i = 1; i < header->e_shnum; i++) {
		struct symbols *symbols = start_symbols();
		struct address_space *space = address_space_alloc(symbols_files(symbols), getpid());
		Elf64_Shdr *section = (Elf64_Shdr *)(bytes.data + header->e_shoff) + i;
		uint64_t size = section->sh_size;
		struct rusage usage;

		section->sh_size = 3 * 512 * MIB;
		assert_int_equal(pwrite(fd, bytes.data, bytes.length, 0), bytes.length);
		section->sh_size = size;
		map_descriptor(space, fd, path);
		shared_put(named(symbols, location_of_code(symbols, space,
							   CRAFTED_BASE + header->e_entry, false)));
		address_space_free(space);
		symbols_free(symbols);
		getrusage(RUSAGE_SELF, &usage);
		assert_in_range(usage.ru_maxrss * KIB, 0, 1024 * MIB);
	}
	close(fd);
	free(path);
	buffer_free(&bytes);
}

static void test_a_file_truncated_while_it_is_mapped(void **state)
{
	struct buffer bytes = read_workload();
	struct symbols *symbols = start_symbols();
	struct address_space *space = address_space_alloc(symbols_files(symbols), getpid());
	uint64_t entry = CRAFTED_BASE + ((const Elf64_Ehdr *)bytes.data)->e_entry;
	int fd = memfd_create("truncated", 0);
	char *path = xasprintf("/proc/self/fd/%d", fd);

	file_write_all(fd, bytes.data, bytes.length);
	map_descriptor(space, fd, path);

	const struct location *before =
		named(symbols, location_of_code(symbols, space, entry, false));

	assert_int_equal(ftruncate(fd, 100), 0);
	unwind_from(symbols, space, entry - CRAFTED_BASE + 100);

	const struct location *after =
		named(symbols, location_of_code(symbols, space, entry + 4, false));

	assert_string_equal(function_of(before), "_start");
	assert_string_equal(function_of(after), "?");
	shared_put(before);
	shared_put(after);
	address_space_free(space);
	symbols_free(symbols);
	close(fd);
	free(path);
	buffer_free(&bytes);
}

static size_t open_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	size_t count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static void test_descriptors_level_off_under_churn(void **state)
{
	struct buffer bytes = read_workload();
	uint64_t entry = CRAFTED_BASE + ((const Elf64_Ehdr *)bytes.data)->e_entry;
	size_t at_first = open_descriptors();
	struct symbols *symbols = start_symbols();

	for (int i = 0; i < 1000; i++) {
		struct address_space *space = address_space_alloc(symbols_files(symbols), getpid());
		int fd = memfd_create("program", 0);
		char *path = xasprintf("/proc/self/fd/%d", fd);

		file_write_all(fd, bytes.data, bytes.length);
		map_descriptor(space, fd, path);
		close(fd);

		const struct location *start =
			named(symbols, location_of_code(symbols, space, entry, false));

		assert_string_equal(function_of(start), "_start");
		shared_put(start);
		address_space_free(space);
		free(path);
		assert_in_range(open_descriptors(), at_first, at_first + 300);
	}
	symbols_free(symbols);
	assert_int_equal(open_descriptors(), at_first);
	buffer_free(&bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_c_librarys_symbols),
		cmocka_unit_test(test_what_is_no_elf_file_is_refused),
		cmocka_unit_test(test_huge_sections_are_not_read),
		cmocka_unit_test(test_random_damage),
		cmocka_unit_test(test_a_file_truncated_while_it_is_mapped),
		cmocka_unit_test(test_descriptors_level_off_under_churn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
