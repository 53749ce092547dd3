/* C++ functions of one name, told apart by the types of their parameters. */
#pragma once

#include <ttop/base/vector.h>

/* The length of the name in "scale(double, int)"; all of @function if it gives no parameters. */
size_t overload_name_length(const char *function);
/* "scale(double, int)" for a symbol or its clone, which the caller frees; NULL unless C++. */
char *overload_of_symbol(const char *symbol);
/* Adds those of @overloads that @typed names. Spaces do not matter, nor const unless it decides. */
void overloads_choose(const struct name_list *overloads, const char *typed, struct name_list *out);
