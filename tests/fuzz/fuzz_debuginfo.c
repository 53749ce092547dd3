/* Everything that probes ask of a program's file: scopes, variables, types, markers and code. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ttop/base/file.h>
#include <ttop/debuginfo/code.h>
#include <ttop/debuginfo/frame_variables.h>
#include <ttop/debuginfo/markers.h>
#include <ttop/debuginfo/scopes.h>
#include <unistd.h>

#define FEW 8

static int open_plainly(pid_t root, const char *path)
{
	return strncmp(path, "/proc/self/fd/", 14) ? -1 : open(path, O_RDONLY);
}

static void ask_type(const struct c_type *type, int depth)
{
	struct c_shape shape = c_type_shape(type);
	struct c_members members = { 0 };
	struct buffer name = { 0 };

	c_type_format(&name, type);
	c_type_is_text(type);
	c_record_members(shape.class == C_RECORD ? type : &shape.target, &members);
	for (size_t i = 0; depth && i < MIN(members.count, FEW); i++)
		ask_type(&members.items[i].type, depth - 1);
	vector_free(&members);
	buffer_free(&name);
}

static void ask_values(const struct scope *scope)
{
	struct debug_variables variables = { 0 };
	struct c_signature signature = { 0 };
	struct debug_variable global;

	scope_list_variables(scope, &variables);
	for (size_t i = 0; i < MIN(variables.count, FEW); i++)
		ask_type(&variables.items[i].type, 1);
	if (scope_find_global(scope, "global", true, &global))
		ask_type(&global.type, 1);
	scope_signature(scope, &signature);
	ask_type(&signature.result, 1);
	vector_free(&signature.parameters);
	vector_free(&variables);
}

static void ask_scopes(struct elf_file *file, uint64_t address)
{
	struct scopes found = { 0 };
	struct frame_entries entries = { 0 };
	struct id_list lines = { 0 };
	struct scope scope;
	uint32_t line;

	elf_file_frame_variables(file, address + 4, true, &entries);
	vector_free(&entries);
	scope_at(file, address, &scope);
	if (!scope.depth)
		return;

	const struct elf_symbol *function = elf_file_symbol_at(file, address);
	const char *path = scope_declaration(&scope, &line);

	vector_push(&found, scope);
	scopes_of_inlined(file, NULL, function ? function->name : "", &found);
	scope_list_lines(&scope, &lines);
	if (path) {
		free(scope_source_path(&scope, path));
		scopes_of_line(&scope, path, line + 1, &found);
		scopes_of_source_line(file, path, line + 2, false, &found);
	}
	for (size_t i = 0; i < MIN(found.count, FEW); i++)
		ask_values(&found.items[i]);
	vector_free(&lines);
	vector_free(&found);
}

static void ask_code(struct elf_file *file, uint64_t address)
{
	struct function_exits exits = { 0 };
	struct error ignored;

	function_exits_find(file, address, true, &exits, &ignored);
	address_splits_instruction(file, address + 1);
	address_fit_for_uprobe(file, &address);
	vector_free(&exits);
}

static void ask_file(struct elf_file *file)
{
	struct linkage linkage = { 0 };
	struct markers markers = { 0 };
	size_t count;
	const struct elf_symbol *symbols = elf_file_symbols(file, &count);

	for (size_t i = 0; i < MIN(count, FEW); i++) {
		ask_scopes(file, symbols[i].address);
		ask_code(file, symbols[i].address);
	}
	code_switches_stacks(file);
	linkage_read(file, &linkage);
	linkage_free(&linkage);
	markers_read(file, &markers);
	vector_free(&markers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("fuzzed", 0);
	struct error ignored;
	char path[32];

	file_write_all(fd, data, size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	struct elf_file *file = elf_file_open(path, open_plainly, &ignored);

	if (file)
		ask_file(file);
	elf_file_close(file);
	close(fd);
	return 0;
}
