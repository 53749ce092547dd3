/* Names for the addresses of the kernel that was recorded, which may not be the one that runs. */
#pragma once

#include <ttop/callchain/location.h>
#include <ttop/kernel/kallsyms.h>
#include <ttop/process/address_space.h>

#include "src/formats/perf_record/header.h"

struct recorded_kernel {
	const struct perf_header *header;
	struct build_id build_id;
	/* A module is mapped as "[NAME]", and a BPF program by its name alone. */
	struct address_space *extensions;
	char *anchor; /* a symbol, such as _text, and where it was */
	uint64_t anchor_address;
	struct kallsyms *table;
	uint64_t shift; /* from a recorded address to the table's */
	bool has_sought_table;
	struct map locations;
};

void recorded_kernel_init(struct recorded_kernel *kernel, const struct perf_header *header,
			  struct mapped_files *files);
void recorded_kernel_free(struct recorded_kernel *kernel);
/* Whether it is the build that runs here. */
bool recorded_kernel_runs(const struct recorded_kernel *kernel);

/* @id is from the record itself, and may be empty. */
void recorded_kernel_map(struct recorded_kernel *kernel, const struct mapping_record *record,
			 const struct build_id *id);
void recorded_kernel_add_symbol(struct recorded_kernel *kernel, uint64_t address, uint64_t size,
				const char *name);
/* NULL unless there is a table with the very addresses that were recorded. */
const struct kallsyms *recorded_kernel_symbols(struct recorded_kernel *kernel);
/* Valid until recorded_kernel_collect(), and beyond with a reference. */
const struct location *recorded_kernel_locate(struct recorded_kernel *kernel, uint64_t address,
					      bool is_return_address);
void recorded_kernel_collect(struct recorded_kernel *kernel);
