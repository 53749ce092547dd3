/* USDT markers, from a file's .note.stapsdt. */
#pragma once

#include <ttop/debuginfo/code_facts.h>
#include <ttop/debuginfo/elf_file.h>

void markers_read(struct elf_file *file, struct markers *out);
