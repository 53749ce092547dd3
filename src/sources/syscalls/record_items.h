/* The items that follow the head of a record. */
#pragma once

#include <ttop/base/buffer.h>

#include "record.h"

/* A record, and its items by kind and argument. What it lacks is NULL. */
struct record_items {
	const struct record *record;
	size_t size;
	const struct item *memory[CALL_ARGUMENTS], *payload[CALL_ARGUMENTS];
	const struct item *before[CALL_ARGUMENTS]; /* memory as of the call's entry */
	const struct item *file[CALL_ARGUMENTS + 1];
	const struct item *credentials, *command_line, *stack;
	const struct item *task_facts, *descriptor_facts, *open_files, *exec_facts;
	const struct item *death_facts, *error_output, *remark_facts, *note;
};

/* False if the record is damaged. */
bool record_items_parse(struct record_items *items, const void *record, size_t size);
/* Appends an item to a record that is made in user space. */
void record_add_item(struct buffer *record, struct item item, const void *data);
