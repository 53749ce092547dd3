/* A function's symbols: its own, and those of the clones and parts that a compiler made. */
#pragma once

#include <ttop/base/vector.h>

/* How a symbol is related to a function's name. */
enum symbol_match {
	MATCH_NONE,
	MATCH_SAME,
	MATCH_CLONE, /* called in its place: .isra, .constprop */
	MATCH_PART,  /* called from it, or from where its head was inlined */
};

enum symbol_match symbol_match(const char *symbol, const char *function);
/* Where a compiler's suffix begins, or the end. */
size_t symbol_base_length(const char *symbol);
/* Whether a function starts at the symbol, unlike at a .cold block or at padding. */
bool symbol_is_entry(const char *symbol);

/* Tells of the symbols that are probed for a function, and those that are left out. */
void note_variants(struct name_list *notes, const char *function, const struct name_list *probed,
		   const struct name_list *left_out);
