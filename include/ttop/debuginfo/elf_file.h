/*
 * An ELF file with its symbols and debug information, which are loaded on first use. That is slow:
 * not for the capture thread. One thread at a time uses a file. Addresses are those of the link.
 * A parser process does the reading. If that fails, the user is told, and all answers are empty.
 */
#pragma once

#include <ttop/base/error.h>
#include <ttop/debuginfo/file_opener.h>

struct elf_symbol {
	uint64_t address, size;
	const char *name; /* mangled, without a version */
	bool function;	  /* else a variable */
	bool ifunc;	  /* the address is that of the resolver */
	bool global;
};

struct elf_file;

/* NULL sets @err. The file stays open until elf_file_close(). */
struct elf_file *elf_file_open(const char *path, file_opener *open, struct error *err);
/* The running kernel's image, from the usual places; or @path, if that is not NULL. */
struct elf_file *vmlinux_open(const char *path, file_opener *open, struct error *err);
void elf_file_close(struct elf_file *file);

const char *elf_file_path(const struct elf_file *file);
/* Whether it is a 64-bit file for the processor that ttop runs on. */
bool elf_file_is_native(const struct elf_file *file);
bool elf_file_is_go(const struct elf_file *file);
/* Whether @file has the running kernel's build id. True if the kernel does not tell. */
bool vmlinux_is_running(const struct elf_file *file);

/* From an address to its offset in the file. False outside the loaded segments. */
bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset);

/*
 * What the file defines, by its symbol tables, debug file, MiniDebugInfo or Go's function table. In
 * order of address, and among aliases the best name first.
 */
const struct elf_symbol *elf_file_symbols(struct elf_file *file, size_t *count);
const struct elf_symbol *elf_file_symbol_at(struct elf_file *file, uint64_t address);

/* Loads the DWARF of the file, or of its separate debug file. False if there is none to use. */
bool elf_file_has_scopes(struct elf_file *file);

/* A C++ or Rust name without its parameters, which the caller frees. NULL for any other name. */
char *demangle(const char *name);
/* The same with the types of a C++ function's parameters: "scale(double, int)". */
char *demangle_signature(const char *name);
