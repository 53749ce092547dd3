/*
 * What runs in a parser. Each does the work of the public function of the like name, which is in
 * questions/ and must not be called here.
 */
#pragma once

#include <ttop/debuginfo/code_facts.h>
#include <ttop/debuginfo/elf_names.h>
#include <ttop/debuginfo/frame_entry.h>
#include <ttop/debuginfo/scopes.h>

/* It takes over @fd. NULL if it is no sound ELF file. */
struct elf_file *parser_open(int fd, const char *path, const struct debug_search *search,
			     bool maps_file);
void parser_close(struct elf_file *file);
void parser_detach(struct elf_file *file);
bool parser_is_go(const struct elf_file *file);
bool parser_has_own_dwarf(const struct elf_file *file);
bool parser_has_dwarf(struct elf_file *file);
void parser_use_debug(struct elf_file *file, const char *path);
bool parser_lacks_common(struct elf_file *file, struct build_id *id);
void parser_use_common(struct elf_file *file, const struct build_id *id, const char *path);

const struct elf_symbol *parser_symbols(struct elf_file *file, size_t *count);
const struct elf_symbol *parser_symbol_at(struct elf_file *file, uint64_t address);
void parser_find_exports(const struct elf_file *file, struct elf_symbol *wanted, size_t count,
			 const char *telltale);
void parser_name_code(struct elf_file *file, uint64_t address, struct naming *naming);
void parser_name_data(struct elf_file *file, uint64_t address, struct naming *naming);

void parser_scope_at(struct elf_file *file, uint64_t address, struct scope *out);
const char *parser_scope_function_name(const struct scope *scope);
void parser_scope_signature(const struct scope *scope, struct c_signature *out);
uint64_t parser_scope_prologue_end(const struct scope *scope);
const char *parser_scope_declaration(const struct scope *scope, uint32_t *line);
char *parser_scope_source_path(const struct scope *scope, const char *path);
void parser_scopes_of_inlined(struct elf_file *file, const void *unit, const char *name,
			      struct scopes *out);
void parser_scopes_of_line(const struct scope *function, const char *path, uint32_t line,
			   struct scopes *out);
void parser_scopes_of_source_line(struct elf_file *file, const char *path, uint32_t line,
				  bool own_units_suffice, struct scopes *out);
void parser_scope_list_lines(const struct scope *scope, struct id_list *lines);
void parser_scope_list_variables(const struct scope *scope, struct debug_variables *out);
bool parser_scope_find_global(const struct scope *scope, const char *name, bool all_units,
			      struct debug_variable *out);
void parser_frame_variables(struct elf_file *file, uint64_t address, bool in_call,
			    struct frame_entries *out);

int parser_function_exits_find(struct elf_file *file, uint64_t address, bool follow,
			       struct function_exits *out, struct error *err);
bool parser_address_splits_instruction(struct elf_file *file, uint64_t address);
bool parser_address_fit_for_uprobe(struct elf_file *file, uint64_t *address);
enum goroutine_access parser_goroutine_access_at(struct elf_file *file, uint64_t address);
bool parser_code_switches_stacks(struct elf_file *file);
bool parser_section(const struct elf_file *file, const char *name, uint64_t *address,
		    uint64_t *size);
void parser_linkage_read(struct elf_file *file, struct linkage *out);
void parser_markers_read(struct elf_file *file, struct markers *out);
