/* What a file's machine code does, as far as probes must know. */
#pragma once

#include <ttop/debuginfo/code_facts.h>
#include <ttop/debuginfo/elf_file.h>

/* Adds those of the function that starts at @address. With @follow, also of its tail calls. */
int function_exits_find(struct elf_file *file, uint64_t address, bool follow,
			struct function_exits *out, struct error *err);
/* Whether @address is known to lie inside an instruction. */
bool address_splits_instruction(struct elf_file *file, uint64_t address);

/* Moves @address past vector instructions that a uprobe would spoil. False if none can be there. */
bool address_fit_for_uprobe(struct elf_file *file, uint64_t *address);

enum goroutine_access goroutine_access_at(struct elf_file *file, uint64_t address);
/* Whether some code moves to another stack. It reads all of the code. */
bool code_switches_stacks(struct elf_file *file);

bool elf_file_section(const struct elf_file *file, const char *name, uint64_t *address,
		      uint64_t *size);

void linkage_read(struct elf_file *file, struct linkage *out);
void linkage_free(struct linkage *linkage);
