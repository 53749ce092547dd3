#include "variables.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <ttop/base/hash.h>
#include <ttop/debuginfo/elf_names.h>

#define MAX_NAMES 4096

/* A file's data follows its code, and its zeroed data follows that without a name. */
static void read_data_mappings(struct survey *survey, const struct wait_call *call)
{
	struct mapping_record record, previous = { 0 }, code = { 0 };

	survey->maps_pid = call->pid;
	survey->data.count = 0;
	if (file_read(&survey->maps, PROC_MAPS_LIMIT, "/proc/%d/maps",
		      proc_live_thread(call->pid, call->tid)))
		return;
	for (char *rest = survey->maps.data; mapping_record_next(&rest, &record);
	     previous = record) {
		bool continues = !record.inode && previous.start + previous.length == record.start;

		if (record.inode && record.protection & PROT_EXEC)
			code = record;
		if (code.inode && code.inode == (continues ? previous : record).inode &&
		    record.protection & PROT_WRITE)
			vector_push(&survey->data,
				    (struct data_mapping){ record.start, record.length, code });
	}
}

static const struct mapping_record *find_code(const struct survey *survey, uint64_t address)
{
	vector_for_each(data, &survey->data)
		if (address - data->start < data->length)
			return &data->code;
	return NULL;
}

static struct elf_file *open_file(struct survey *survey, pid_t tid,
				  const struct mapping_record *code, uint64_t key)
{
	struct elf_file *file = map_get(&survey->elf_files, key);
	char *path = file ? NULL : target_mapping_path(tid, code);
	struct error ignored;

	if (path && (file = elf_file_open(path, target_file_open, &ignored)))
		map_put(&survey->elf_files, key, file);
	free(path);
	return file;
}

/* Where the mapping @code begins, in the addresses of the link. Any function in it tells. */
static bool find_link_address(struct elf_file *file, const struct mapping_record *code,
			      uint64_t *start)
{
	size_t count;
	const struct elf_symbol *symbols = elf_file_symbols(file, &count);
	uint64_t offset;

	for (size_t i = 0; i < count; i++) {
		if (symbols[i].function && elf_file_offset_of(file, symbols[i].address, &offset) &&
		    offset - code->file_offset < code->length) {
			*start = symbols[i].address - (offset - code->file_offset);
			return true;
		}
	}
	return false;
}

/* Empty if there is none. @distance counts from the start of @code. */
static char *look_up(struct elf_file *file, const struct mapping_record *code, uint64_t distance)
{
	uint64_t start;

	if (!file || !find_link_address(file, code, &start))
		return xstrdup("");

	const struct elf_symbol *symbol = elf_file_symbol_at(file, start + distance);

	if (!symbol || symbol->function || !symbol->size)
		return xstrdup("");

	/* The parser does the demangling. */
	struct naming naming = { 0 };

	elf_file_name_data(file, start + distance, &naming);

	const char *plain = naming.names[0].symbol ?: symbol->name;
	char *name = naming.symbol_offset ? xasprintf("%s+%#" PRIx64, plain, naming.symbol_offset) :
					    xstrdup(plain);

	naming_free(&naming);
	return name;
}

bool variable_name(struct survey *survey, const struct wait_call *call, uint64_t address,
		   struct buffer *out)
{
	if (survey->maps_pid != call->pid)
		read_data_mappings(survey, call);

	const struct mapping_record *code = find_code(survey, address);

	if (!code)
		return false;

	/* The process is part of the key, since a new file can get an old one's inode. */
	uint64_t file_key = hash_add(hash_text(code->path), code->inode);
	uint64_t key = hash_add(hash_add(file_key, call->pid), address);
	char *name = map_get(&survey->variables, key);

	if (!name) {
		name = look_up(open_file(survey, call->tid, code, file_key), code,
			       address - code->start);
		if (survey->variables.count == MAX_NAMES)
			map_free(&survey->variables, free);
		map_put(&survey->variables, key, name);
	}
	buffer_add_text(out, name);
	return *name;
}
