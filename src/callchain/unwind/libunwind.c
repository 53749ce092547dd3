/* Lets libunwind read the copied stack and one mapped file as if they were the process. */
#include "cursor.h"
#include <dwarf.h>
#include <libunwind.h>

/* A crafted table must not hold up the capture thread. */
#define READS_MAX 20000

/* Exported for remote unwinders, but declared in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *procedure, int need_unwind_info, void *context);

struct remote {
	const struct cursor *cursor;
	const struct mapping *mapping;
	const struct image *image; /* only its unwind tables can be read */
	uint64_t bias, ip;
	size_t reads;
	bool left_copy;
};

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *procedure,
			  int need_unwind_info, void *context)
{
	const struct remote *remote = context;
	const struct image *image = remote->image;
	struct {
		uint8_t version, frame_encoding, count_encoding, table_encoding;
		uint32_t frame, count;
	} header;

	if (!image->eh_frame_header ||
	    image_read(image, image->eh_frame_header, &header, sizeof(header)) != sizeof(header) ||
	    (header.frame_encoding & 7) != DW_EH_PE_udata4 ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    ip < remote->mapping->start || ip >= remote->mapping->end)
		return -UNW_ENOINFO;

	uint64_t address = image->eh_frame_header + remote->bias;
	unw_dyn_info_t table = {
		.start_ip = remote->mapping->start,
		.end_ip = remote->mapping->end,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = { .segbase = address,
			   .table_data = address + sizeof(header),
			   .table_len = header.count },
	};

	return search_unwind_table(space, ip, &table, procedure, need_unwind_info, context);
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *procedure, void *context)
{
}

static int find_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *context)
{
	return -UNW_ENOINFO;
}

/* The rest of the file reads as zeros: of that, only a personality routine's address is asked. */
static bool read_file_word(const struct remote *remote, uint64_t address, unw_word_t *word)
{
	*word = 0;
	return image_read(remote->image, address, word, sizeof(*word)) ||
	       image_segment_at(remote->image, address);
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
			 void *context)
{
	struct remote *remote = context;

	if (write || ++remote->reads > READS_MAX)
		return -UNW_EINVAL;
	if (cursor_read(remote->cursor, address, word) ||
	    read_file_word(remote, address - remote->bias, word))
		return 0;
	remote->left_copy = true;
	return -UNW_EINVAL;
}

/* libunwind numbers registers as DWARF does. */
static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *word, int write,
			   void *context)
{
	const struct remote *remote = context;
	int index = register_from_dwarf(ABI_NATIVE, number);

	if (write || index < 0)
		return -UNW_EBADREG;
	*word = index == remote->cursor->roles.ip ? remote->ip : remote->cursor->value[index];
	return 0;
}

static int access_float(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value, int write,
			void *context)
{
	return -UNW_EBADREG;
}

static unw_addr_space_t space_of(struct symbols *symbols)
{
	unw_accessors_t accessors = { .find_proc_info = find_procedure,
				      .put_unwind_info = put_unwind_info,
				      .get_dyn_info_list_addr = find_dynamic_info,
				      .access_mem = access_memory,
				      .access_reg = access_register,
				      .access_fpreg = access_float };

	/* It serves all processes, so it must remember nothing by address. */
	if (!symbols->libunwind && (symbols->libunwind = unw_create_addr_space(&accessors, 0)))
		unw_set_caching_policy(symbols->libunwind, UNW_CACHE_NONE);
	return symbols->libunwind;
}

enum step libunwind_step(struct cursor *cursor, const struct mapping *mapping)
{
	struct object *object = object_of_mapping(cursor->symbols, cursor->space, mapping);

	if (!object || !object_prepare_tables(cursor->symbols, object) || !object->tables)
		return STEP_FAILED;

	struct remote remote = { .cursor = cursor,
				 .mapping = mapping,
				 .image = unwind_tables_image(object->tables),
				 .ip = cursor->value[cursor->roles.ip] - cursor->in_call };
	unw_addr_space_t space = space_of(cursor->symbols);
	uint64_t value[REGISTERS_MAX];
	unw_proc_info_t procedure;
	unw_cursor_t frame;

	/* Where it finds no procedure, unw_step() guesses. */
	if (cursor->abi != ABI_NATIVE || !space || !mapping_bias(mapping, object, &remote.bias) ||
	    unw_get_proc_info_by_ip(space, remote.ip, &procedure, &remote) ||
	    unw_init_remote(&frame, space, &remote))
		return STEP_FAILED;
	if (unw_step(&frame) <= 0)
		return remote.left_copy ? STEP_OFF_COPY : STEP_FAILED;
	memcpy(value, cursor->value, sizeof(value));
	for (int number = 0; number < cursor->roles.dwarf_count; number++) {
		unw_word_t word;

		if (!unw_get_reg(&frame, number, &word))
			value[register_from_dwarf(ABI_NATIVE, number)] = word;
	}
	if (!cursor->left_signal_frame)
		value[cursor->roles.return_address] = value[cursor->roles.ip];
	memcpy(cursor->value, value, sizeof(value));
	return STEP_DONE;
}

void libunwind_free(struct unw_addr_space *libunwind)
{
	if (libunwind)
		unw_destroy_addr_space(libunwind);
}
