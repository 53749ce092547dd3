/* Names for the addresses of an ELF file. One thread at a time uses a file. */
#pragma once

#include <ttop/debuginfo/elf_file.h>
#include <ttop/debuginfo/elf_image.h>
#include <ttop/debuginfo/naming.h>

#define DEBUG_ROOTS_MAX 4

/* Debug files are sought in ttop's root, then in those of these processes. 0 ends the list. */
struct debug_search {
	file_opener *open;
	pid_t roots[DEBUG_ROOTS_MAX];
};

/* NULL if it is no ELF file. @fd stays the caller's, and open until the file is detached. */
struct elf_file *elf_file_for_naming(int fd, const char *path, const struct debug_search *search);
bool elf_file_has_dwarf(struct elf_file *file);
/* Takes @path as the debug file, if its build id is right. Only before anything is loaded. */
void elf_file_use_debug(struct elf_file *file, const char *path);
/* Whether the DWARF needs a file made by dwz that is not installed. It sets that file's @id. */
bool elf_file_lacks_common(struct elf_file *file, struct build_id *id);
void elf_file_use_common(struct elf_file *file, const struct build_id *id, const char *path);
/* For naming without the program: @path, or the installed debug file. NULL unless it has @id. */
struct elf_file *debug_file_open(const struct build_id *id, const char *path,
				 const struct debug_search *search);
/* Lets go of every descriptor. Symbols and DWARF that are not loaded by then stay unknown. */
void elf_file_detach(struct elf_file *file);
/* Go's tables and machine code are read on demand, from @fd. It may be -1. */
const struct image *elf_file_lend(struct elf_file *file, int fd);

/*
 * Loads symbols and DWARF, and detaches the file. If the file has DWARF that cannot be
 * read, it returns why; else NULL.
 */
const char *elf_file_load_names(struct elf_file *file, bool *has_dwarf);
/* Whether no parser could be started for it, which may pass. */
bool elf_file_lacks_parser(const struct elf_file *file);
/* Roughly, the memory that it takes. */
size_t elf_file_bytes(const struct elf_file *file);

/* The functions and lines at @address. */
void elf_file_name_code(struct elf_file *file, uint64_t address, struct naming *naming);
/* Asks about all of them at once, so that elf_file_name_code() need not wait for each. */
void elf_file_name_ahead(struct elf_file *file, const uint64_t *addresses, size_t count);
bool elf_file_has_name_ahead(const struct elf_file *file, uint64_t address);
void elf_file_name_data(struct elf_file *file, uint64_t address, struct naming *naming);

/* As vmlinux_open(), but only the running kernel's. It sets @text to the address of its code. */
struct elf_file *vmlinux_for_naming(const char *path, file_opener *open, uint64_t *text,
				    struct error *err);
/* A large vmlinux is mapped, so it must not be read once it has been written to. */
bool vmlinux_was_written(const struct elf_file *file);
